//! `cable` and `module`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::convert::FromValue;
use super::library::{Definition, Library};
use super::loader::Module;
use super::prices::{self, Prices};
use super::reader::Reader;
use super::schema::{Form, NAME, Spec, count, length, list, name, rate, value, word};
use crate::diagnostic::Spanned;
use crate::limits;
use crate::model::{CableType, Medium, Mount, Price, Transceiver};
use crate::syntax::Value;
use crate::units::{Length, LinkLayer, Rate};

pub const CABLE: Spec = Spec {
    meaning: "A type of cable that can be ordered. Without a name, it only prices the \
              links of one rate.",
    arguments: &[name("name", "What it is called in the bill.")],
    properties: &[
        &[rate("speed", "The rate of each link in it.").required()],
        prices::FIGURES,
        &[
            word("medium", Medium::WORDS).is(
                Form::Name,
                "What it is made of. The first three have plugs, of which a cage takes one.",
            ),
            word("link-layer", LinkLayer::WORDS)
                .is(Form::Name, "The one kind of port that it works in.")
                .or("Both"),
            length("reach", "The longest run that it spans.").or("Its longest length, or any"),
            list("lengths", "The lengths on sale. A run is rounded up to one.").or("Whole metres"),
            count("legs", "The ends that one end fans out to.").or("1"),
            count("links", "The links in each leg. With 2, it joins two twin-port cages.").or("1"),
            list("modules", "The modules that it can plug into.")
                .or("It plugs straight into the cages"),
            value("cost-per-metre")
                .is(Form::Money, "What each metre adds to its cost. This needs a floor."),
            name("fabric", "The one fabric that may use it.").or("Any"),
            name("tier", "The one tier that may use it, for the cables into it from below.")
                .or("Any"),
        ],
    ],
    repeats: true,
    ..Spec::new("cable", "cable dac speed=\"400Gbps\" reach=\"3m\" cost=150")
};

pub const MODULE: Spec = Spec {
    meaning: "A transceiver, which fills one cage.",
    arguments: &[NAME],
    properties: &[
        &[
            rate("speed", "The rate of each of its ports.").required(),
            count("ports", "The fibres that it takes.").or("1"),
            word("at", Mount::WORDS)
                .is(Form::Name, "The one kind of device that it fits.")
                .or("Both"),
        ],
        prices::FIGURES,
    ],
    repeats: true,
    ..Spec::new("module", "module twin-sr ports=2 speed=\"400Gbps\" power=\"17W\"")
};

/// The most links through one cage.
const MOST_LINKS: u32 = 64;

/// The price of a link of each rate, from the cables without a name. The last file to give one
/// decides, so the root file does.
pub fn link_prices(modules: &[Module]) -> IndexMap<Rate, Price> {
    let is_unnamed = |cable: &Reader| cable.node.entry("name").is_none();
    let mut prices = IndexMap::new();
    for module in modules {
        let cables = || module.all("cable").filter(is_unnamed);
        let Some(first) = cables().next() else { continue };
        let rates = cables().filter_map(|cable| cable.get::<Rate>("speed"));
        first.require_distinct("the cable of", rates.map(|rate| rate.map(|rate| rate.to_string())));
        for cable in cables() {
            let mut of_named =
                CABLE.properties[2].iter().filter_map(|field| cable.node.entry(field.name));
            if let Some(entry) = of_named.next() {
                let message = "a cable needs a name to have this";
                cable.report(entry.span.error("schema::missing", message).help(CABLE.usage()));
            }
            prices.extend(cable.value::<Rate>("speed").map(|rate| (rate, prices::figures(cable))));
        }
    }
    prices
}

/// The user's come first, and so win a tie.
pub fn types(
    cables: &IndexMap<String, Definition>,
    modules: &IndexMap<String, Definition>,
    prices: &Prices,
) -> Vec<Arc<CableType>> {
    if let Some(Definition { reader, .. }) = cables.values().nth(limits::CABLE_TYPES) {
        let message = format!("there are more than {} types of cable", limits::CABLE_TYPES);
        let error = reader.span().error("limit::count", message);
        reader.report(error.help("give one type several `lengths=`"));
        return Vec::new();
    }
    let modules = Library::read("module", modules, |name, reader| module(name, reader, prices));
    let read = |name: &str, reader| cable(name, reader, cables[name].is_preset, &modules, prices);
    let mut types: Vec<_> = Library::read("cable", cables, read).items().cloned().collect();
    types.sort_by_key(|cable| cable.is_preset);
    types
}

fn module(name: &str, reader: Reader, prices: &Prices) -> Option<Transceiver> {
    let (ports, speed) = (reader.count_or_one("ports", MOST_LINKS).value, reader.value("speed"));
    let at = reader.choice("at", Mount::BY_WORD);
    let price = prices.of(name, reader);
    reader.sound()?;
    Some(Transceiver { name: name.to_owned(), ports, speed: speed?, at, price })
}

fn cable(
    name: &str,
    reader: Reader,
    is_preset: bool,
    modules: &Library<Transceiver>,
    prices: &Prices,
) -> Option<CableType> {
    let (speed, reach) = (reader.value("speed"), reader.get::<Length>("reach"));
    let help = "list lengths with their units, such as \"1m,2.5m,30m\"";
    let length = |item: &str| {
        Length::from_value(&Value::Text(item.into())).ok().filter(|length| length.0 > 0)
    };
    let stock = few(reader, reader.list("lengths", help, length));
    let longest =
        stock.as_ref().and_then(|stock| Some(stock.span.holding(*stock.value.iter().max()?)));
    if let Some((reach, longest)) = reach.zip(longest)
        && longest.value > reach.value
    {
        let message = format!("a length of {} is past the reach of {}", longest.value, reach.value);
        let error = longest.span.error("value::range", message).at(reach.span);
        reader.report(error.help("remove that length, or raise `reach=`"));
    }
    let mut lengths = stock.map(|stock| stock.value).unwrap_or_default();
    lengths.sort();
    let module_name = |item: &str| (!item.is_empty()).then(|| item.to_owned());
    let help = "name modules, with commas between them";
    let names = few(reader, reader.list("modules", help, module_name));
    let named =
        names.iter().flat_map(|list| list.value.iter().map(|name| list.span.holding(name.clone())));
    let modules: Vec<_> = named.filter_map(|name| modules.named(reader, &name)).collect();
    let links = reader.count_or_one("links", MOST_LINKS);
    if links.value > 1 && !modules.is_empty() {
        let message = "a fibre between modules carries one link in a leg";
        let help = "remove `links=`, and give the module `ports=`";
        reader.report(links.span.error("schema::misplaced", message).help(help));
    }
    let cable = CableType {
        name: name.to_owned(),
        span: reader.span(),
        medium: reader.choice("medium", Medium::BY_WORD),
        link_layer: super::parts::link_layer(reader).map(|layer| layer.value),
        reach: longest.or(reach),
        lengths,
        legs: reader.count_or_one("legs", MOST_LINKS).value,
        links: links.value,
        modules,
        price: prices.of(name, reader),
        cost_per_metre: prices.per_metre(name, reader),
        fabric: reader.text("fabric"),
        tier: reader.text("tier"),
        speed: speed?,
        is_preset,
    };
    reader.sound().map(|()| cable)
}

fn few<T>(reader: Reader, list: Option<Spanned<Vec<T>>>) -> Option<Spanned<Vec<T>>> {
    let Some(long) = list.as_ref().filter(|list| list.value.len() > limits::CABLE_TYPES) else {
        return list;
    };
    let message = format!("this list has more than {} items", limits::CABLE_TYPES);
    reader.fail(long.span.error("limit::count", message).help("shorten it"))
}
