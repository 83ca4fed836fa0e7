//! `price`, which gives a cost or a power to a part that is defined elsewhere, as presets are.

use indexmap::IndexMap;

use super::library::{Definition, undefined};
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, value, word};
use crate::model::Price;
use crate::units::Number;

/// What a part of any kind may state.
pub const FIGURES: &[Field] = &[
    value("cost").is(Form::Money, "The price of one.").unobservable("it is a price"),
    value("power")
        .is(Form::Power, "What one draws, without modules.")
        .unobservable("it is a rating"),
];

pub const PRICE: Spec = Spec {
    meaning: "Gives a cost or a power to the part with this name, such as a preset's. What it \
              leaves out stays as the part has it. A rack has no power.",
    arguments: &[
        word("part", &["system", "switch", "cable", "module", "rack"])
            .is(Form::Name, "The kind of part.")
            .required(),
        NAME,
    ],
    properties: &[
        FIGURES,
        &[value("cost-per-metre").is(Form::Money, "What each metre adds to a cable's cost.")],
    ],
    repeats: true,
    ..Spec::new("price", "price switch qm9700 cost=30000")
};

/// By kind and name, the last first: the root file decides.
pub struct Prices<'a>(IndexMap<(String, String), Vec<Reader<'a>>>);

impl<'a> Prices<'a> {
    pub fn read(modules: &'a [Module]) -> Self {
        let mut prices = IndexMap::<_, Vec<_>>::new();
        for module in modules.iter().rev() {
            let mut priced = Vec::new();
            for reader in module.all("price") {
                let Some((part, name)) = reader.string("part").zip(reader.name("name")) else {
                    continue;
                };
                check(reader, &part);
                priced.push(name.span.holding(format!("{part} {}", name.value)));
                prices.entry((part, name.value)).or_default().push(reader);
            }
            if let Some(first) = module.all("price").next() {
                first.require_distinct("the price of", priced);
            }
        }
        Self(prices)
    }

    fn nodes(&self, part: &str, name: &str) -> &[Reader<'a>] {
        self.0.get(&(part.to_owned(), name.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// That of the definition at `reader`, whose own figures yield to those of a `price` node.
    pub fn of(&self, name: &str, reader: Reader) -> Price {
        let stated = self.nodes(&reader.node.name, name).iter().map(|node| figures(*node));
        stated.chain([figures(reader)]).fold(Price::default(), Price::or)
    }

    pub fn per_metre(&self, name: &str, reader: Reader) -> Option<Number> {
        let stated = reader.value("cost-per-metre");
        self.nodes("cable", name).iter().find_map(|node| node.value("cost-per-metre")).or(stated)
    }

    /// Reports the prices of parts of this kind that nothing defines.
    pub fn check_names(&self, part: &str, defined: &IndexMap<String, Definition>) {
        for ((priced_part, name), nodes) in &self.0 {
            if priced_part != part || defined.contains_key(name) {
                continue;
            }
            for reader in nodes.iter().filter(|node| node.scope.is_complete()) {
                if let Some(name) = reader.text("name") {
                    let error = || undefined(part, &name, defined.keys());
                    reader.scope.sink().report_lazily(name.span, error);
                }
            }
        }
    }
}

fn check(reader: Reader, part: &str) {
    let misplaced = [("cost-per-metre", part != "cable"), ("power", part == "rack")];
    for (key, _) in misplaced.into_iter().filter(|(_, is_misplaced)| *is_misplaced) {
        if let Some(entry) = reader.node.entry(key) {
            let message = format!("a {part} has no `{key}=`");
            reader.report(entry.span.error("schema::misplaced", message).help("give `cost=`"));
        }
    }
    let has_figure = PRICE.all_properties().any(|field| reader.node.entry(field.name).is_some());
    if !has_figure && reader.sound().is_some() {
        let message = "`price` lacks its `cost=` or `power=`";
        reader.report(reader.span().error("schema::missing", message).help(PRICE.usage()));
    }
}

pub fn figures(reader: Reader) -> Price {
    Price { cost: reader.value("cost"), power: reader.value("power") }
}
