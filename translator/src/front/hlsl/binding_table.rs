//! DXC finds no registers for a second unsized array in one space. Sources written for Vulkan often
//! have several, so a binding table at the end of the text gives each a space.

use bake_dxil::read::Source;
use bake_interface::RegisterClass;

const MACRO: &str = "__bake_binding_table__";
const FIRST_SPACE: u32 = 1_000_000;

pub(super) struct BindingTable {
    rows: String,
}

impl BindingTable {
    pub fn of(source: Option<&Source>) -> Self {
        let unplaced = source.and_then(|it| it.unsized_without_register().ok());
        let row = |((name, class), space): (&(String, RegisterClass), u32)| {
            format!("{name},{}0,{space};", format!("{class:?}").to_lowercase())
        };
        Self { rows: unplaced.iter().flatten().zip(FIRST_SPACE..).map(row).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn after(&self, text: &str) -> String {
        match &*self.rows {
            "" => text.into(),
            rows => format!("{text}\n#define {MACRO} \"ResourceName,Binding,Space;{rows}\"\n"),
        }
    }

    pub fn arguments(&self) -> &'static [&'static str] {
        if self.is_empty() { &[] } else { &["-binding-table-define", MACRO] }
    }
}
