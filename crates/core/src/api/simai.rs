//! `topoc simai`: the flags of SimAI's `gen_Topo_Template.py` become a declaration, which goes
//! through the compiler like any other.

use crate::emit::Request;
use crate::emit::simulators::simai;
use crate::import::simai_script::Pod;
pub use crate::import::simai_script::{Flags, Shape};
use crate::resolve::Unit;
use crate::{Declaration, Design, File, Report};

/// The design that the script would build.
pub struct Template<'a> {
    pod: Pod<'a>,
    design: Design,
}

impl<'a> Template<'a> {
    /// `warn` hears what is doubtful in the flags, and then in the design.
    pub fn new(flags: &'a Flags, warn: &dyn Fn(&Report)) -> Result<Self, Report> {
        let (pod, diagnostics) = Pod::read(flags);
        let of_flags = Report::from_iter(diagnostics);
        if of_flags.has_errors() {
            return Err(of_flags);
        }
        warn(&of_flags);
        let name = "topoc simai --kdl".to_owned();
        let unit = Unit { name, text: pod.declaration(), is_preset: false };
        let design = Declaration::of(unit).compile(&[])?;
        warn(&design.warnings);
        Ok(Self { pod, design })
    }

    /// The equivalent declaration.
    pub fn declaration(&self) -> String {
        self.pod.declaration()
    }

    /// The link list, with the script's name and bytes, and the notes on it.
    pub fn file(&self) -> Result<(File<'_>, Report), Report> {
        let design = &self.design;
        let reject = |error| design.report(vec![error]);
        let job = Request::named("simai", &design.model).map_err(reject)?.job(design.subject());
        let rates = "simai-rates.conf, which `topoc build` writes from the output of `--kdl`";
        let mut output = simai::prepare(&job, rates, Some(self.pod.spelling())).map_err(reject)?;
        let mut file = output.files.swap_remove(0);
        file.name = self.pod.file_name();
        Ok((file, design.report(output.notes)))
    }
}
