//! `accelerator` and `switch`.

use super::prices::{self, Prices};
use super::reader::Reader;
use super::schema::{
    Field, Form, NAME, Spec, count, flag, list, name, rate, reference, share, time, value, word,
};
use crate::diagnostic::Spanned;
use crate::model::{Accelerator, AcceleratorKind, Code, LinkQuality, Routing, SwitchModel};
use crate::units::{LinkLayer, PciId};

pub const NIC_GROUPS: Field =
    list("nics", "The groups of NICs that it cables. `default` is the one without a name.")
        .or("Of those that no other fabric names, the unnamed one or else the only one");

pub const ROUTING: Field = word("routing", Routing::WORDS)
    .is(Form::Name, "How it chooses paths. Only estimates use that.")
    .or("`adaptive`");

pub fn routing(fabric: Reader) -> Option<Spanned<Routing>> {
    fabric.spanned_choice("routing", Routing::BY_WORD)
}

pub const SWITCH_MODEL: Field =
    reference("switch", "switch", "The model of the switches, whose ports are then checked.")
        .or("Any number of ports");

pub const LINK_QUALITY: &[Field] = &[
    time("latency", "The delay of one link.")
        .or("That of the node around it, or of a floor's cables")
        .unobservable(NEEDS_TRAFFIC),
    share("error-rate", "The share of packets that a link loses, for the packet simulators.")
        .or("That of the node around it, or 0")
        .unobservable(NEEDS_TRAFFIC),
];
const MOST_PORTS_IN_A_CAGE: u32 = 64;
const NEEDS_TRAFFIC: &str = "only a benchmark shows it";

pub const ACCELERATOR: Spec = Spec {
    meaning: "A model of GPU, TPU or other chip.",
    arguments: &[NAME],
    properties: &[&[
        word("kind", &["gpu", "tpu", "other"])
            .is(Form::Name, "What sort of chip it is.")
            .or("`gpu`")
            .checked_by(Code::AcceleratorModel),
        list("model", "The driver's name for it must hold the words of one of these.")
            .or("Its own name, where that is a common model")
            .checked_by(Code::AcceleratorModel),
        list("pci-id", "Its vendor and device, as in `lspci -nn`, must be one of these.")
            .checked_by(Code::AcceleratorModel),
        name("simai", "Its GPU type in SimAI.").label(),
        count("cores", "The cores of one chip, which a TPU's name counts.")
            .or("1")
            .unobservable("it is for the names of TPU slices"),
        value("memory").is(Form::Size, "Its memory.").checked_by(Code::AcceleratorModel),
        rate("memory-bandwidth", "The rate of its memory, for ASTRA-sim.")
            .unobservable(NEEDS_TRAFFIC),
        flag("in-switch-reduction", "Whether its scale-up switches can add.")
            .or("`#false`")
            .unobservable(NEEDS_TRAFFIC),
    ]],
    repeats: true,
    ..Spec::new("accelerator", "accelerator h100 kind=gpu simai=H100")
};

pub const SWITCH: Spec = Spec {
    meaning: "A model of switch.",
    arguments: &[NAME],
    properties: &[
        &[
            count("ports", "Its ports.").required(),
            rate("speed", "The rate of one port.").required(),
            count("breakout", "The most links that one port can be split into.").or("1"),
            word("link-layer", LinkLayer::WORDS)
                .is(Form::Name, "What it speaks. A cable between the two kinds is an error.")
                .or("Either"),
            count("cages", "The cages that hold its ports.").or("One for each port"),
            count("units", "Its height, in rack units. A floor needs it."),
        ],
        prices::FIGURES,
    ],
    repeats: true,
    ..Spec::new("switch", "switch qm9700 ports=64 speed=\"400Gbps\"")
};

pub fn accelerator(name: &str, reader: Reader) -> Option<Accelerator> {
    use AcceleratorKind::{Gpu, Other, Tpu};
    let kind = reader.choice("kind", &[("gpu", Gpu), ("tpu", Tpu), ("other", Other)]);
    let simai = reader.name("simai");
    if let Some(simai) = simai.as_ref().filter(|simai| simai.value.contains(char::is_whitespace)) {
        let help = "SimAI knows A100, A800, H100 and H800";
        reader.report(simai.span.error("name::invalid", "a SimAI GPU type is one word").help(help));
    }
    let accelerator = Accelerator {
        name: name.to_owned(),
        span: reader.span(),
        kind: kind.unwrap_or(Gpu),
        simai,
        cores: reader.count_or_one("cores", crate::limits::PER_HOST).value,
        models: reader.list("model", MODEL_HELP, |name| {
            name.contains(|c: char| c.is_ascii_alphanumeric()).then(|| name.to_owned())
        }),
        pci_ids: pci_ids(reader),
        memory: reader.get("memory"),
        memory_bandwidth: reader.value("memory-bandwidth"),
        reduces_in_switch: reader.value("in-switch-reduction"),
    };
    reader.sound().map(|()| accelerator)
}

const MODEL_HELP: &str =
    "give words of the driver's name for it, such as \"H100\" or \"B200,GB200\"";

pub fn pci_ids(reader: Reader) -> Option<Spanned<Vec<PciId>>> {
    let help = "write a vendor and a device as `lspci -nn` does, such as \"10de:2330,10de:2331\"";
    reader.list("pci-id", help, PciId::parse)
}

pub fn switch(name: &str, reader: Reader, prices: &Prices) -> Option<SwitchModel> {
    let (ports, speed) = (reader.count("ports"), reader.get("speed"));
    let model = SwitchModel {
        name: name.to_owned(),
        breakout: reader.count_or_one("breakout", 64).value,
        price: prices.of(name, reader),
        cages: ports.and_then(|ports| cages(reader, ports.value)),
        units: units(reader),
        link_layer: link_layer(reader).map(|layer| layer.value),
        ports: ports?,
        speed: speed?,
    };
    reader.sound().map(|()| model)
}

pub fn link_layer(reader: Reader) -> Option<Spanned<LinkLayer>> {
    reader.spanned_choice("link-layer", LinkLayer::BY_WORD)
}

pub fn units(reader: Reader) -> Option<Spanned<u32>> {
    reader.count_up_to("units", crate::limits::RACK_UNITS)
}

pub fn cages(reader: Reader, ports: u32) -> Option<u32> {
    let cages = reader.count("cages")?;
    if ports.is_multiple_of(cages.value) && ports / cages.value <= MOST_PORTS_IN_A_CAGE {
        return Some(cages.value);
    }
    let message = format!("{ports} ports do not divide into {} cages", cages.value);
    let help = format!(
        "count the cages of all the ports; each holds equally many, up to {MOST_PORTS_IN_A_CAGE}"
    );
    reader.fail(cages.span.error("capacity::divisibility", message).help(help))
}

pub fn link_quality(reader: Reader, default: LinkQuality) -> LinkQuality {
    LinkQuality {
        latency: reader.value("latency").or(default.latency),
        error_rate: reader.value("error-rate").unwrap_or(default.error_rate),
    }
}
