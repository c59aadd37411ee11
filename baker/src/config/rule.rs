//! An entry of a set's `bindings`, and the places that entries and layouts give.

use bake_interface::{Address, Border, Compare, Filter, Register, RegisterClass, StaticSampler};
use bake_translator::{BindingRule, Pick, Pins, Treatment};

use super::value::{Result, Table, Value};

pub(super) const EVERY_TARGET: &[&str] = &["spirv", "dxil", "msl"];

const KEYS: &[&str] = &[
    "name",
    "binding",
    "register",
    "stage",
    "to_set",
    "slot",
    "count",
    "access",
    "sized",
    "dynamic",
    "bound",
    "heap",
    "sampler",
    "spirv",
    "dxil",
    "msl",
    "sampler_place",
    "counter_place",
];

/// The keys that only an entry in a table can have, and those that keep it out of one.
pub(super) const TABLE_KEYS: [&str; 4] = ["slot", "count", "sized", "dynamic"];
const OTHER_HOMES: [&str; 2] = ["bound", "heap"];

pub(super) fn read<'a>(value: &Value<'a>, set: u32) -> Result<(BindingRule, Table<'a>)> {
    let table = value.table(KEYS)?;
    let pick = match (table.get("name"), table.get("binding"), table.get("register")) {
        (Some(name), None, None) => Pick::Name(name.text()?.into()),
        (None, Some(binding), None) => Pick::Binding(binding.number()?),
        (None, None, Some(text)) => Pick::Register(register(text, set)?),
        _ => {
            return Err(
                value.mistake("pick the resource by one of `name`, `binding` and `register`")
            );
        }
    };
    let to_set = table.read("to_set", Value::number)?;
    let space = to_set.unwrap_or(set);
    let flag = |key| Ok(table.read(key, Value::boolean)?.unwrap_or(false));
    let treatment = Treatment {
        slot: table.read("slot", Value::number)?,
        count: table.read("count", |count| match count.number()? {
            0 => Err(count.mistake("`count` must be at least 1")),
            number => Ok(number),
        })?,
        read_only: table.read("access", |access| access.choice(&[("read", ())]))?.is_some(),
        sized: flag("sized")?,
        dynamic: flag("dynamic")?,
        bound: flag("bound")?,
        heap: flag("heap")?,
        sampler: table.read("sampler", sampler)?,
        place: pins(&table, space)?,
        sampler_place: pins(&table.table("sampler_place", EVERY_TARGET)?, space)?,
        counter_place: pins(&table.table("counter_place", &["spirv", "msl"])?, space)?,
    };
    for (at, home) in OTHER_HOMES.iter().enumerate().filter(|(_, key)| is_set(&table, key)) {
        if let Some(rival) =
            OTHER_HOMES[at + 1..].iter().chain(&TABLE_KEYS).find(|key| is_set(&table, key))
        {
            return Err(value
                .mistake(format!("an entry cannot have both `{home}` and `{rival}`"))
                .with_help(format!("with `{home}` it is in no table; remove one of them")));
        }
    }
    Ok((BindingRule { pick, stage: table.read("stage", Value::named)?, to_set, treatment }, table))
}

pub(super) fn is_set(table: &Table, key: &str) -> bool {
    table.get(key).is_some_and(|value| value.boolean().unwrap_or(true))
}

/// The keys `spirv`, `dxil` and `msl`. A register is in `space`, unless it names another.
pub(super) fn pins(table: &Table, space: u32) -> Result<Pins> {
    let spirv = table.table("spirv", &["set", "binding"])?;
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
    let table =
        value.table(&["filter", "mip_filter", "address", "anisotropy", "compare", "border"])?;
    let filter =
        |value: &Value| value.choice(&[("nearest", Filter::Nearest), ("linear", Filter::Linear)]);
    let mut sampler = StaticSampler::default();
    table.update("filter", &mut sampler.filter, filter)?;
    sampler.mip_filter = table.read("mip_filter", filter)?.unwrap_or(sampler.filter);
    table.update("address", &mut sampler.address, addresses)?;
    let is_linear = [sampler.filter, sampler.mip_filter] == [Filter::Linear; 2];
    sampler.anisotropy = table.read("anisotropy", |value| match value.number()? {
        samples @ 2..=16 if is_linear => Ok(samples),
        _ => Err(value.mistake("`anisotropy` must be from 2 to 16, with linear filters")),
    })?;
    sampler.compare = table.read("compare", |value| {
        value.choice(&[
            ("never", Compare::Never),
            ("less", Compare::Less),
            ("equal", Compare::Equal),
            ("less_equal", Compare::LessEqual),
            ("greater", Compare::Greater),
            ("not_equal", Compare::NotEqual),
            ("greater_equal", Compare::GreaterEqual),
            ("always", Compare::Always),
        ])
    })?;
    table.update("border", &mut sampler.border, |value| {
        value.choice(&[
            ("transparent_black", Border::TransparentBlack),
            ("opaque_black", Border::OpaqueBlack),
            ("opaque_white", Border::OpaqueWhite),
        ])
    })?;
    Ok(sampler)
}

fn addresses(value: &Value) -> Result<[Address; 3]> {
    let address = |value: &Value| {
        value.choice(&[
            ("repeat", Address::Repeat),
            ("mirror", Address::Mirror),
            ("clamp", Address::Clamp),
            ("border", Address::Border),
        ])
    };
    if !value.is_list() {
        return Ok([address(value)?; 3]);
    }
    let listed = value.list()?.iter().map(address).collect::<Result<Vec<_>>>()?;
    listed.try_into().map_err(|_| value.mistake("give one `address`, or three: for u, v and w"))
}
