//! Turns a buffer's contents into structures that any language can declare, with every gap a field.

use bake_interface::{Block, Member, Scalar, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    Scalar(Scalar),
    Array(Box<Data>, u32),
    Structure(Box<Structure>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Structure {
    pub name: String,
    pub size: u32,
    /// By offset, and end to end.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// `None` for padding.
    pub name: Option<String>,
    pub offset: u32,
    pub data: Data,
}

/// The array that fills the rest of a storage buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tail {
    pub offset: u32,
    /// As large as the stride.
    pub item: Data,
}

impl Data {
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Structure(structure) => structure.size,
        }
    }

    fn alignment(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, _) => element.alignment(),
            Self::Structure(structure) => structure.alignment().unwrap_or(1),
        }
    }

    /// The structure that this is, or is an array of.
    pub fn structure(&self) -> Option<&Structure> {
        match self {
            Self::Scalar(_) => None,
            Self::Array(element, _) => element.structure(),
            Self::Structure(structure) => Some(structure),
        }
    }

    /// This with room after it, up to `stride`. A vector gets more components.
    fn padded(self, stride: u32) -> Option<Self> {
        let scalar = match &self {
            _ if self.size() >= stride => return (self.size() == stride).then_some(self),
            Self::Array(element, _) => element,
            other => other,
        };
        if let &Self::Scalar(scalar) = scalar
            && stride.is_multiple_of(scalar.size())
        {
            return Some(numbers(scalar, stride / scalar.size()));
        }
        let name = format!("{} padded", self.structure().map_or("array", |it| &it.name));
        let value = Field { name: Some("value".into()), offset: 0, data: self };
        Some(Self::Structure(Box::new(Structure::around(name, vec![value], stride)?)))
    }
}

impl Structure {
    /// `None` if no host's structure can have this layout, as when members overlap.
    pub fn of(block: &Block) -> Option<Self> {
        let mut members = Vec::from_iter(block.members.iter().filter(|it| it.ty.size() > 0));
        members.sort_by_key(|member| member.offset);
        let mut fields = Vec::new();
        for (index, member) in members.iter().enumerate() {
            let room = members.get(index + 1).map_or(u32::MAX, |next| next.offset - member.offset);
            add_fields(&mut fields, member.name.clone(), member.offset, &member.ty, room)?;
        }
        Self::around(block.name.clone(), fields, 0)
    }

    /// Like `of`, for a structure that must end with its last number.
    fn tight(block: &Block) -> Option<Self> {
        let mut block = block.clone();
        let mut end = Member::default();
        end.offset = block.size;
        block.members.push(end);
        let Self { name, mut fields, .. } = Self::of(&block)?;
        fields.pop();
        Self::around(name, fields, 0)
    }

    fn around(name: String, named: Vec<Field>, least_size: u32) -> Option<Self> {
        let (mut fields, mut end) = (Vec::new(), 0);
        let gap = |offset: u32, end: u32| {
            let data = (end > offset).then(|| numbers(Scalar::U8, end - offset))?;
            Some(Field { name: None, offset, data })
        };
        for field in named {
            if field.offset < end {
                return None;
            }
            fields.extend(gap(end, field.offset));
            end = field.offset.checked_add(field.data.size())?;
            fields.push(field);
        }
        fields.extend(gap(end, least_size));
        Some(Self { name, size: end.max(least_size), fields })
    }

    /// `None` if a compiler would add padding of its own, so that it must be packed.
    pub fn alignment(&self) -> Option<u32> {
        let mut most = 1;
        for field in &self.fields {
            let alignment = field.data.alignment();
            most = field.offset.is_multiple_of(alignment).then_some(most.max(alignment))?;
        }
        self.size.is_multiple_of(most).then_some(most)
    }
}

impl Tail {
    pub fn of(member: &Member) -> Option<Self> {
        let Type::Array { element, length: None, stride } = &member.ty else { return None };
        Some(Self { offset: member.offset, item: item(element, *stride)? })
    }
}

fn numbers(scalar: Scalar, count: u32) -> Data {
    Data::Array(Box::new(Data::Scalar(scalar)), count)
}

/// An array's or a matrix's element, how many there are, and their stride.
fn elements(ty: &Type) -> Option<(Type, u32, u32)> {
    match *ty {
        Type::Array { ref element, length, stride } => Some(((**element).clone(), length?, stride)),
        Type::Matrix { scalar, rows, columns, stride, row_major } => {
            let (count, length) = if row_major { (rows, columns) } else { (columns, rows) };
            Some((Type::Vector { scalar, length }, count, stride))
        }
        _ => None,
    }
}

/// The type in one piece, with the padding after its last element.
fn whole(ty: &Type) -> Option<Data> {
    Some(match *ty {
        Type::Scalar { scalar } => Data::Scalar(scalar),
        Type::Address => Data::Scalar(Scalar::U64),
        Type::Vector { scalar, length } => numbers(scalar, length),
        Type::Struct(ref block) => Data::Structure(Box::new(Structure::of(block)?)),
        _ => {
            let (element, count, stride) = elements(ty)?;
            Data::Array(Box::new(item(&element, stride)?), count)
        }
    })
}

fn item(element: &Type, stride: u32) -> Option<Data> {
    whole(element)?.padded(stride)
}

/// Direct3D lets a member start in the padding of the one before it. The last element of that one
/// then becomes a field of its own.
fn add_fields(
    fields: &mut Vec<Field>,
    name: String,
    offset: u32,
    ty: &Type,
    room: u32,
) -> Option<()> {
    let data = match (whole(ty)?, ty) {
        (data, _) if data.size() <= room => data,
        (_, Type::Struct(block)) => Data::Structure(Box::new(Structure::tight(block)?)),
        _ => {
            let (element, count, stride) = elements(ty)?;
            let (last, before) = (format!("{name} last"), (count - 1).checked_mul(stride)?);
            let data = Data::Array(Box::new(item(&element, stride)?), count - 1);
            fields.extend((count > 1).then_some(Field { name: Some(name), offset, data }));
            let (offset, room) = (offset.checked_add(before)?, room.checked_sub(before)?);
            return add_fields(fields, last, offset, &element, room);
        }
    };
    fields.push(Field { name: Some(name), offset, data });
    Some(())
}
