//! An entry of a set's `bindings`, and the places that entries and layouts give.

use bake_interface::{Address, Border, Compare, Filter, Register, RegisterClass, StaticSampler};
use bake_translator::keys::Kind::{Number, OneOrList, Text, Word};
use bake_translator::keys::{Choices, Key, Kind, NUMBER, STAGE, flag, key, words};
use bake_translator::{BindingOptions, BindingRule, Pick, Pins};

use super::mistake::Result;
use super::value::{Table, Value};

pub(super) const RULE: Kind = Kind::Table(&[KEYS, &[SPIRV, DXIL, MSL]]);

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("name", Text, "Picks the resource by its name"),
    key("binding", NUMBER, "Picks the resource by its declared binding"),
    key("register", Text, "Picks the resource by its HLSL register: \"t3\" or \"t3, space2\""),
    key("stage", STAGE, "Applies the entry in this stage only"),
    key("to_set", NUMBER, "Treats the resource as declared in that set"),
    key("slot", NUMBER, "Its first entry in the table; by default its binding number"),
    key("count", Number(1, u32::MAX), "The elements kept for an array"),
    key("access", Word(|| words(ACCESS)), "A storage resource is an SRV on Direct3D 12, and may not be written"),
    flag("sized", "A second entry follows each buffer, with its size and counter"),
    flag("dynamic", "The buffer's slot is in the one table of dynamic buffers"),
    flag("bound", "It stays bound, although its set is bindless"),
    flag("heap", "The array's index is an index into the heap"),
    key("sampler", Kind::Table(&[SAMPLER]), "Makes a sampler, or a combined sampler's, static"),
    key("sampler_place", EVERY_TARGET, "The place of a combined sampler's sampler"),
    key("counter_place", Kind::Table(&[&[SPIRV, MSL]]), "The place of an HLSL buffer's counter"),
];

pub(super) const EVERY_TARGET: Kind = Kind::Table(&[&[SPIRV, DXIL, MSL]]);
const SPIRV: Key = key("spirv", Kind::Table(&[DESCRIPTOR]), "Its place on Vulkan");
pub(super) const DXIL: Key =
    key("dxil", Text, "Its register on Direct3D 12: \"t3\" or \"t3, space1\"");
pub(super) const MSL: Key =
    key("msl", NUMBER, "Its index on Metal, or its id in an argument buffer");

const DESCRIPTOR: &[Key] =
    &[key("set", NUMBER, "Its descriptor set"), key("binding", NUMBER, "Its binding in that set")];

#[rustfmt::skip]
const SAMPLER: &[Key] = &[
    key("filter", Word(|| words(FILTERS)), "The filter within a level").default("'linear'"),
    key("mip_filter", Word(|| words(FILTERS)), "The filter between levels; by default the same as `filter`"),
    key("address", OneOrList(&Word(|| words(ADDRESSES))), "What lies outside the texture; one value, or three for u, v and w").default("'repeat'"),
    key("anisotropy", Number(2, 16), "The most samples of anisotropic filtering, which needs linear filters"),
    key("compare", Word(|| words(COMPARISONS)), "The test of a sampler that compares depths"),
    key("border", Word(|| words(BORDERS)), "The border's colour").default("'transparent_black'"),
];

const ACCESS: Choices<()> = &[("read", ())];
const FILTERS: Choices<Filter> = &[("nearest", Filter::Nearest), ("linear", Filter::Linear)];
const ADDRESSES: Choices<Address> = &[
    ("repeat", Address::Repeat),
    ("mirror", Address::Mirror),
    ("clamp", Address::Clamp),
    ("border", Address::Border),
];
const COMPARISONS: Choices<Compare> = &[
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less_equal", Compare::LessEqual),
    ("greater", Compare::Greater),
    ("not_equal", Compare::NotEqual),
    ("greater_equal", Compare::GreaterEqual),
    ("always", Compare::Always),
];
const BORDERS: Choices<Border> = &[
    ("transparent_black", Border::TransparentBlack),
    ("opaque_black", Border::OpaqueBlack),
    ("opaque_white", Border::OpaqueWhite),
];

/// `TABLE_KEYS` need a slot in a table. `OTHER_HOMES` keep a resource out of the table.
pub(super) const TABLE_KEYS: [&str; 4] = ["slot", "count", "sized", "dynamic"];
const OTHER_HOMES: [&str; 2] = ["bound", "heap"];

pub(super) fn read<'a>(value: &Value<'a>, set: u32) -> Result<(BindingRule, Table<'a>)> {
    let table = value.table()?;
    let pick = match (table.get("name"), table.get("binding"), table.get("register")) {
        (Some(name), None, None) => Pick::Name(name.text()?.into()),
        (None, Some(binding), None) => Pick::Binding(binding.number()?),
        (None, None, Some(text)) => Pick::Register(register(text, set)?),
        _ => {
            let message = "pick the resource by one of `name`, `binding` and `register`";
            return Err(value.mistake(message));
        }
    };
    let to_set = table.read("to_set", Value::number)?;
    let space = to_set.unwrap_or(set);
    let options = BindingOptions {
        slot: table.read("slot", Value::number)?,
        count: table.read("count", Value::number)?,
        read_only: table.read("access", |access| access.choice(ACCESS))?.is_some(),
        sized: table.flag("sized")?,
        dynamic: table.flag("dynamic")?,
        bound: table.flag("bound")?,
        heap: table.flag("heap")?,
        sampler: table.read("sampler", sampler)?,
        place: pins(&table, space)?,
        sampler_place: pins(&table.table("sampler_place")?, space)?,
        counter_place: pins(&table.table("counter_place")?, space)?,
    };
    let mut homes = OTHER_HOMES.iter().chain(&TABLE_KEYS).filter(|key| is_set(&table, key));
    if let (Some(home), Some(rival)) = (homes.next(), homes.next())
        && OTHER_HOMES.contains(home)
    {
        let message = format!("an entry cannot have both `{home}` and `{rival}`");
        let help = format!("with `{home}` it is in no table; remove one of them");
        return Err(value.mistake(message).with_help(help));
    }
    Ok((BindingRule { pick, stage: table.read("stage", Value::named)?, to_set, options }, table))
}

pub(super) fn is_set(table: &Table, key: &str) -> bool {
    table.get(key).is_some_and(|value| value.boolean().unwrap_or(true))
}

/// Reads the keys `spirv`, `dxil` and `msl`. A register is in `space`, unless it names another.
pub(super) fn pins(table: &Table, space: u32) -> Result<Pins> {
    let spirv = table.table("spirv")?;
    Ok(Pins {
        set: spirv.read("set", Value::number)?,
        binding: spirv.read("binding", Value::number)?,
        dxil: table.read("dxil", |text| register(text, space))?,
        msl: table.read("msl", Value::number)?,
    })
}

fn register(value: &Value, space: u32) -> Result<Register> {
    parse_register(value.text()?, space).ok_or_else(|| {
        value.mistake("this is not a register").with_help("write \"t3\" or \"t3, space1\"")
    })
}

fn parse_register(text: &str, space: u32) -> Option<Register> {
    let (register, space) = match text.split_once(',') {
        Some((register, space)) => (register, space.trim().strip_prefix("space")?.parse().ok()?),
        None => (text, space),
    };
    let (letter, index) = register.trim().split_at_checked(1)?;
    let class = match letter {
        "b" => RegisterClass::B,
        "t" => RegisterClass::T,
        "u" => RegisterClass::U,
        "s" => RegisterClass::S,
        _ => return None,
    };
    Some(Register { class, index: index.parse().ok()?, space })
}

fn sampler(value: &Value) -> Result<StaticSampler> {
    let table = value.table()?;
    let filter = |value: &Value| value.choice(FILTERS);
    let mut sampler = StaticSampler::default();
    sampler.filter = table.read("filter", filter)?.unwrap_or(sampler.filter);
    sampler.mip_filter = table.read("mip_filter", filter)?.unwrap_or(sampler.filter);
    sampler.address = table.read("address", addresses)?.unwrap_or(sampler.address);
    let is_linear = [sampler.filter, sampler.mip_filter] == [Filter::Linear; 2];
    sampler.anisotropy = table.read("anisotropy", |value| match value.number()? {
        samples if is_linear => Ok(samples),
        _ => Err(value.mistake("`anisotropy` needs linear filters")),
    })?;
    sampler.compare = table.read("compare", |value| value.choice(COMPARISONS))?;
    sampler.border = table.read("border", |value| value.choice(BORDERS))?.unwrap_or(sampler.border);
    Ok(sampler)
}

fn addresses(value: &Value) -> Result<[Address; 3]> {
    let address = |value: &Value| value.choice(ADDRESSES);
    if !value.is_list() {
        return Ok([address(value)?; 3]);
    }
    let listed = value.list()?.iter().map(address).collect::<Result<Vec<_>>>()?;
    listed.try_into().map_err(|_| value.mistake("give one `address`, or three: for u, v and w"))
}
