//! Shaders that move each scalar type through every place that can hold one.
//!
//! They compute nothing, so the numbers that come out must be the seeded ones that went in.

use bake_runner::{Contents, Data, Number};

const EXTENSIONS: &str = "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require\n";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// One of GLSL's scalar types.
#[derive(Clone, Copy)]
pub struct Scalar(Kind, u32);

/// A shader, what it is given, and the one output that it must write.
pub struct Program {
    /// A file name, whose extension gives the stage.
    pub file: String,
    /// Its GLSL.
    pub text: String,
    /// Its inputs.
    pub data: Data,
    /// The output's name and numbers.
    pub expected: (&'static str, Vec<Number>),
}

impl Scalar {
    /// Booleans, integers of 8 to 64 bits and floats of 16 to 64.
    pub fn all() -> impl Iterator<Item = Self> {
        let integers =
            [8, 16, 32, 64].map(|bits| [Self(Kind::Signed, bits), Self(Kind::Unsigned, bits)]);
        let floats = [16, 32, 64].map(|bits| Self(Kind::Float, bits));
        [Self(Kind::Bool, 32)].into_iter().chain(integers.into_iter().flatten()).chain(floats)
    }

    /// Whether stages may pass it to each other.
    pub fn may_vary(self) -> bool {
        self.0 != Kind::Bool && self.1 > 8
    }

    /// How many bits it has in memory.
    pub fn bits(self) -> u32 {
        self.1
    }

    /// The names of the type, and of a vector of it without its length.
    fn names(self) -> [String; 2] {
        let Self(kind, bits) = self;
        let (long, short) = match kind {
            Kind::Bool => return ["bool".into(), "bvec".into()],
            Kind::Signed => ("int", "i"),
            Kind::Unsigned => ("uint", "u"),
            Kind::Float => ("float", "f"),
        };
        [format!("{long}{bits}_t"), format!("{short}{bits}vec")]
    }

    /// Integers use all their bits, and floats all of their mantissa.
    fn numbers<const N: usize>(self, random: &mut fastrand::Rng) -> [Number; N] {
        let Self(kind, bits) = self;
        [(); N].map(|()| match kind {
            Kind::Bool => Number::Integer(random.bool().into()),
            Kind::Signed => Number::Integer((random.i64(..) >> (64 - bits)).into()),
            Kind::Unsigned => Number::Integer((random.u64(..) >> (64 - bits)).into()),
            Kind::Float => {
                let mantissa =
                    [(16, 10), (32, 23)].iter().find(|it| it.0 == bits).map_or(52, |it| it.1);
                let whole = random.i64(-(1 << mantissa)..1 << mantissa);
                Number::Float(whole as f64 / (1_i64 << (mantissa - 2)) as f64)
            }
        })
    }

    fn literals(self, numbers: &[Number]) -> String {
        let suffix = match self.0 {
            Kind::Float => "lf",
            Kind::Signed => "l",
            _ => "ul",
        };
        let name = &self.names()[0];
        Vec::from_iter(numbers.iter().map(|number| format!("{name}({number}{suffix})"))).join(", ")
    }

    /// Four threads copy from constant tables, buffers, push constants and arrays, by run-time indices.
    pub fn in_memory(self, seed: u64) -> Program {
        let (random, [ty, vector]) = (&mut fastrand::Rng::with_seed(seed), self.names());
        let [table, pairs, given, pushed] = [(); 4].map(|()| self.numbers::<4>(random));
        let constants = self.numbers::<8>(random);
        let text = format!(
            "{EXTENSIONS}layout(local_size_x = 4) in;
            const {ty} table[4] = {ty}[]({});
            const {vector}2 pairs[2] = {vector}2[]({vector}2({}), {vector}2({}));
            layout(binding = 0) readonly buffer Given {{ {ty} values[4]; }} given;
            layout(binding = 1) uniform Constants {{ {vector}4 values[2]; }} constants;
            layout(binding = 2) buffer Result {{ {ty} values[28]; }} result;
            layout(push_constant) uniform Pushed {{ {ty} values[4]; }} pushed;
            shared {ty} handed[4];
            void main() {{
                uint i = gl_LocalInvocationIndex;
                {ty} own[4] = table;
                own[i & 2] = given.values[i];
                handed[i] = given.values[i];
                barrier();
                result.values[i] = table[i];
                result.values[4 + i] = pairs[i / 2][i % 2];
                result.values[8 + i] = given.values[3 - i];
                result.values[12 + i] = constants.values[i & 1][i];
                result.values[16 + i] = pushed.values[i];
                result.values[20 + i] = handed[i ^ 1];
                result.values[24 + i] = own[i];
            }}",
            self.literals(&table),
            self.literals(&pairs[..2]),
            self.literals(&pairs[2..]),
        );
        let each = |number: &dyn Fn(usize) -> Number| [0, 1, 2, 3].map(number);
        let expected = [
            table,
            pairs,
            each(&|i| given[3 - i]),
            each(&|i| constants[4 * (i & 1) + i]),
            pushed,
            each(&|i| given[i ^ 1]),
            each(&|i| if i & 2 == i { given[i] } else { table[i] }),
        ];
        let holding = |values: &[Number]| {
            let mut contents = Contents::default();
            contents.values = values.into();
            contents
        };
        let resources = [("given", holding(&given)), ("constants", holding(&constants))];
        let mut data = Data::default();
        data.groups = Some([1; 3]);
        data.push_constants = holding(&pushed);
        data.resources = resources.map(|(name, contents)| (name.into(), contents)).into();
        Program { file: format!("{ty}.comp"), text, data, expected: ("result", expected.concat()) }
    }

    /// A vertex shader that passes on a scalar and a vector, and a fragment shader that stores them.
    pub fn between_stages(self, seed: u64) -> (String, Program) {
        let (random, [ty, vector]) = (&mut fastrand::Rng::with_seed(seed), self.names());
        let numbers = self.numbers::<4>(random);
        let varyings = |way| {
            format!(
                "{EXTENSIONS}layout(location = 0) flat {way} {ty} one;
                layout(location = 2) flat {way} {vector}3 three;\n"
            )
        };
        let vertex = format!(
            "{}void main() {{ one = {}; three = {vector}3({}); gl_Position = vec4(1); }}",
            varyings("out"),
            self.literals(&numbers[..1]),
            self.literals(&numbers[1..]),
        );
        let text = format!(
            "{}layout(binding = 0) buffer Result {{ {vector}4 values; }} result;
            void main() {{ result.values = {vector}4(one, three); }}",
            varyings("in"),
        );
        let inputs = [("one", &numbers[..1]), ("three", &numbers[1..])];
        let mut data = Data::default();
        data.size = [1, 1];
        data.inputs = inputs.map(|(name, values)| (name.into(), vec![values.into()])).into();
        let expected = ("result", numbers.into());
        (vertex, Program { file: format!("{ty}.frag"), text, data, expected })
    }
}
