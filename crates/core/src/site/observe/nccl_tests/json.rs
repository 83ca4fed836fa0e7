//! The JSON of `-J`. Its `env` holds secrets, so no type here has a place for it, and no error quotes the file.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::run::{Ending, Rank, Run, Test, address, check_count};
use super::table::{Row, Table, element_bytes};
use crate::diagnostic::Diagnostic;
use crate::limits;

pub const BAD_LOG: &str = "runs::format";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    args: Vec<String>,
    config: Option<Config>,
    results: Vec<Measurement>,
    out_of_bounds: Option<OutOfBounds>,
}

#[derive(Deserialize)]
struct Config {
    nthreads: u8,
    ngpus: u8,
    /// One for each process.
    #[serde(default)]
    devices: Vec<Device>,
}

#[derive(Deserialize)]
struct Device {
    #[serde(default)]
    group: u32,
    hostname: String,
    #[serde(default)]
    device_hex: String,
    #[serde(default)]
    device_info: String,
}

#[derive(Deserialize)]
struct Measurement {
    size: u64,
    count: u64,
    #[serde(rename = "type")]
    element: String,
    #[serde(default)]
    redop: String,
    #[serde(default)]
    root: Figure,
    out_of_place: Option<Half>,
    in_place: Option<Half>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Half {
    cpu_time: Option<IgnoredAny>,
    alg_bw: Figure,
    bus_bw: Figure,
    nwrong: Figure,
}

#[derive(Deserialize)]
struct OutOfBounds {
    count: Figure,
}

/// A number, which may be in quotes, `"nan"` or null.
#[derive(Default, Deserialize)]
struct Figure(serde_json::Value);

impl Figure {
    fn number(&self) -> Option<f64> {
        let number = self.0.as_f64().or_else(|| self.0.as_str()?.trim().parse().ok());
        number.filter(|number| number.is_finite())
    }

    fn is_positive(&self) -> bool {
        self.number().is_some_and(|number| number > 0.0)
    }
}

pub fn parse(text: &str) -> Result<Vec<Run>, Diagnostic> {
    let mut runs = Vec::new();
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<Document>();
    loop {
        let start = documents.byte_offset();
        match documents.next() {
            None => return Ok(runs),
            Some(Ok(document)) if document.config.is_none() => {}
            Some(Ok(document)) => runs.push(document.into_run()?),
            // A run that is killed leaves its file open. What precedes the results is still whole.
            Some(Err(error)) if error.is_eof() && text[start..].contains("\"args\"") => {
                let head = text[start..].split("\"results\"").next().unwrap_or_default();
                let closed = format!("{}}}", head.trim_end().trim_end_matches(','));
                runs.push(
                    serde_json::from_str::<Document>(&closed).unwrap_or_default().into_run()?,
                );
                return Ok(runs);
            }
            Some(Err(error)) => {
                let (line, column) = (error.line(), error.column());
                let message =
                    format!("this is not the JSON of nccl-tests, at line {line}, column {column}");
                let help = "give the file of `-J` unchanged, or the text that the program printed";
                return Err(Diagnostic::error(BAD_LOG, message).help(help));
            }
        }
        check_count(runs.len())?;
    }
}

impl Document {
    fn into_run(self) -> Result<Run, Diagnostic> {
        let test = self.args.first().and_then(|program| Test::of_program(program));
        let mut run = Run { line: 1, test, ..Run::default() };
        if let Some(Config { nthreads, ngpus, devices }) = self.config {
            let per_process = usize::from(nthreads) * usize::from(ngpus);
            if per_process * devices.len() > limits::LISTED as usize {
                let error = Diagnostic::error("limit::count", "this run has too many ranks");
                return Err(error.help(format!("the limit is {}", limits::LISTED)));
            }
            for Device { group, hostname, device_hex, device_info } in devices {
                run.add_model(&device_info);
                for nth in 0..per_process {
                    // Only the first GPU of a process is named.
                    let address = if nth == 0 { address(&device_hex) } else { None };
                    run.ranks.push(Rank { group, host: hostname.clone(), address, planned: None });
                }
            }
            run.rank_count = run.ranks.len() as u32;
        }
        let mut table = Table::default();
        for measurement in &self.results {
            let first = measurement.out_of_place.as_ref();
            run.has_cpu_times |= first.is_some_and(|half| half.cpu_time.is_some());
            if let Some(row) = measurement.row() {
                table.add(row);
            }
        }
        run.ending = match self.out_of_bounds {
            _ if table.has_errors => Ending::Wrong,
            Some(OutOfBounds { count }) if count.is_positive() => Ending::Wrong,
            Some(_) => Ending::Finished,
            None => Ending::Unfinished,
        };
        table.describe(&mut run);
        Ok(run)
    }
}

impl Measurement {
    fn row(&self) -> Option<Row> {
        let halves = [self.out_of_place.as_ref(), self.in_place.as_ref()];
        let first = halves[0].or(halves[1])?;
        Some(Row {
            bytes: self.size,
            counted_bytes: self.count.checked_mul(element_bytes(&self.element).unwrap_or(0))?,
            reduces: !["", "none"].contains(&self.redop.trim()),
            has_root: self.root.number().is_some_and(|root| root >= 0.0),
            algbw: first.alg_bw.number()?,
            busbw: first.bus_bw.number()?.max(0.0),
            is_checked: halves.map(|half| half.is_some_and(|half| half.nwrong.number().is_some())),
            has_errors: halves.iter().flatten().any(|half| half.nwrong.is_positive()),
        })
    }
}
