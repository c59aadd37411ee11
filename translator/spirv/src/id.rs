//! Ids, which the compiler keeps apart from each other and from literal numbers.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Operand;
use serde::{Deserialize, Serialize};

use crate::Result;

/// A value, variable, function, block or anything else that an instruction defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TypeId(pub u32);

impl From<TypeId> for Id {
    fn from(ty: TypeId) -> Self {
        Self(ty.0)
    }
}

impl From<Id> for Operand {
    fn from(id: Id) -> Self {
        Self::IdRef(id.0)
    }
}

impl From<TypeId> for Operand {
    fn from(ty: TypeId) -> Self {
        Self::IdRef(ty.0)
    }
}

/// The code expected something that the module lacks, such as "an id operand".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Missing(pub &'static str);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the SPIR-V lacks {} where bake expects one", self.0)
    }
}

/// An id, or the result of asking an instruction for one. Questions about a module take either, so
/// that a scan can put them to any instruction. Writing code needs the id itself.
pub trait Maybe<T>: Copy {
    fn found(self) -> Result<T>;
}

impl Maybe<Id> for Id {
    fn found(self) -> Result<Id> {
        Ok(self)
    }
}

impl<T: From<TypeId>> Maybe<T> for TypeId {
    fn found(self) -> Result<T> {
        Ok(self.into())
    }
}

impl<T, U: Maybe<T>> Maybe<T> for Result<U> {
    fn found(self) -> Result<T> {
        self?.found()
    }
}

/// Looks for an operand in a collection. A missing operand is in no collection.
pub trait Lookup<T> {
    fn is_in(&self, collection: &(impl Holds<T> + ?Sized)) -> bool;
    fn look_up<'a, V>(&self, map: &'a HashMap<T, V>) -> Option<&'a V>;
}

impl<T: Eq + Hash> Lookup<T> for Result<T> {
    fn is_in(&self, collection: &(impl Holds<T> + ?Sized)) -> bool {
        self.as_ref().is_ok_and(|it| collection.holds(it))
    }

    fn look_up<'a, V>(&self, map: &'a HashMap<T, V>) -> Option<&'a V> {
        map.get(self.as_ref().ok()?)
    }
}

pub trait Holds<T> {
    fn holds(&self, item: &T) -> bool;
}

macro_rules! holds {
    ($($method:ident: <$($value:ident)?> $collection:ty),*) => {$(
        impl<T: Ord + Hash, $($value)?> Holds<T> for $collection {
            fn holds(&self, item: &T) -> bool {
                self.$method(item)
            }
        }
    )*};
}

holds!(contains: <> [T], contains: <> Vec<T>, contains: <> HashSet<T>);
holds!(contains_key: <V> HashMap<T, V>, contains_key: <V> BTreeMap<T, V>);
