//! A program's variables, as the CPU sees them.

/// The GLSL of [`State`], as a program's parameters.
pub const PARAMETERS: &str = "inout uint u0, inout uint u1, inout uint u2, inout int i0, \
    inout int i1, inout float f0, inout float f1, inout uint list[4], inout Item items[3]";

/// The same, as a call's arguments.
pub const ARGUMENTS: &str = "u0, u1, u2, i0, i1, f0, f1, list, items";

/// Starts the variables from a thread's four words, and folds them into one at the end.
pub const PRELUDE: &str = "struct Item { int count; float size; uvec2 pair; };
float small(int value) { return float(value >> 22) * 0.125; }
float settle(float value) { return floor(clamp(value, -64.0, 64.0) * 8.0) * 0.125; }
bool never() { uint flags = 0u; return bool(flags); }
#define RUN(program, result) { \\
    uint u0 = w.x, u1 = w.y, u2 = w.z & 15u; \\
    int i0 = int(w.w), i1 = int(w.z) >> 27; \\
    float f0 = small(int(w.x)), f1 = small(int(w.w)); \\
    uint list[4] = uint[](w.w, w.z, w.y, w.x); \\
    Item items[3] = Item[](Item(i0, f0, w.xy), Item(i1, f1, w.zw), Item(7, 1.5, w.wx)); \\
    program(u0, u1, u2, i0, i1, f0, f1, list, items); \\
    uint h = (((u0 * 31u + u1) * 31u + u2) * 31u + uint(i0)) * 31u + uint(i1); \\
    h = (h * 31u + uint(int(f0 * 8.0))) * 31u + uint(int(f1 * 8.0)); \\
    for (int n = 0; n < 4; ++n) h = h * 31u + list[n]; \\
    for (int n = 0; n < 3; ++n) { \\
        h = (h * 31u + uint(items[n].count)) * 31u + uint(int(items[n].size * 8.0)); \\
        h = (h * 31u + items[n].pair.x) * 31u + items[n].pair.y; \\
    } \\
    result = h; }
";

/// How deep loops may nest. Each level has a counter, `n0` and so on.
pub const LOOPS: usize = 3;

/// Every float here is a multiple of 1/8 from -64 to 64.
#[derive(Clone)]
pub struct State {
    pub uints: [u32; 3],
    pub ints: [i32; 2],
    pub floats: [f64; 2],
    pub list: [u32; 4],
    pub items: [Item; 3],
    pub counters: [u32; LOOPS],
}

#[derive(Clone, Copy)]
pub struct Item {
    pub count: i32,
    pub size: f64,
    pub pair: [u32; 2],
}

pub fn small(value: i32) -> f64 {
    f64::from(value >> 22) * 0.125
}

pub fn settle(value: f64) -> f64 {
    (value.clamp(-64.0, 64.0) * 8.0).floor() * 0.125
}

impl State {
    pub fn new([x, y, z, w]: [u32; 4]) -> Self {
        let (ints, floats) = ([w as i32, z as i32 >> 27], [small(x as i32), small(w as i32)]);
        let item = |count, size, pair| Item { count, size, pair };
        let items = [
            item(ints[0], floats[0], [x, y]),
            item(ints[1], floats[1], [z, w]),
            item(7, 1.5, [w, x]),
        ];
        Self {
            uints: [x, y, z & 15],
            ints,
            floats,
            list: [w, z, y, x],
            items,
            counters: [0; LOOPS],
        }
    }

    /// The factor is odd, so a change to any one variable shows.
    pub fn checksum(&self) -> u32 {
        let eighths = |value: f64| (value * 8.0) as i32 as u32;
        let item = |it: &Item| [it.count as u32, eighths(it.size), it.pair[0], it.pair[1]];
        (self.uints.into_iter())
            .chain(self.ints.map(|value| value as u32))
            .chain(self.floats.map(eighths))
            .chain(self.list)
            .chain(self.items.iter().flat_map(item))
            .fold(0, |sum: u32, word| sum.wrapping_mul(31).wrapping_add(word))
    }
}
