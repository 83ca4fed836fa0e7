//! The vocabulary in which each node's reader states what the node may hold.

use crate::model::Code;

/// How an entry is read.
#[derive(Clone, Copy)]
pub enum FieldKind {
    /// A number, quantity or boolean: a string is an expression.
    Value,
    /// Like `Value`, but it may also name results of the plan.
    Condition,
    Text,
    Word(&'static [&'static str]),
    /// The name of a definition made by the given node.
    Reference(&'static str),
    /// Read by other rules, as the default of a `param` is.
    Any,
}

/// What `verify` does about a fact. Each that a system, an accelerator or a placement can state has
/// one, and `verify::promise` holds it to that.
#[derive(Clone, Copy)]
pub enum Verified {
    /// This check compares it, or says what would show it.
    By(Code),
    /// No probe can see it, for this reason.
    Never(&'static str),
    /// It only names or selects other things.
    IsLabel,
}

/// What a value is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Count,
    Share,
    Ratio,
    Money,
    Rate,
    Time,
    Size,
    Power,
    Length,
    Shape,
    Flag,
    Name,
    Text,
    /// With commas between its items.
    List,
    Numbers,
    Hostlist,
    Expression,
}

impl Form {
    /// `None` for one that needs no mention.
    pub fn word(self) -> Option<&'static str> {
        Some(match self {
            Self::Count | Self::Name | Self::Text => return None,
            Self::Share => "share",
            Self::Ratio => "ratio",
            Self::Money => "money",
            Self::Rate => "rate",
            Self::Time => "time",
            Self::Size => "size",
            Self::Power => "power",
            Self::Length => "length",
            Self::Shape => "shape",
            Self::Flag => "flag",
            Self::List => "list",
            Self::Numbers => "numbers",
            Self::Hostlist => "hostlist",
            Self::Expression => "expression",
        })
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Count => "a whole number",
            Self::Share => "a share, from 0 to 1",
            Self::Ratio => "a ratio, as `\"3:1\"`",
            Self::Money => "a number, in any one currency",
            Self::Rate => "a rate, as `\"400Gbps\"`",
            Self::Time => "a time, as `\"500ns\"`",
            Self::Size => "a size, as `\"80GiB\"`",
            Self::Power => "a power, as `\"1.7kW\"`",
            Self::Length => "a length, as `\"2.4m\"`",
            Self::Shape => "a shape, as `\"4x4x8\"`",
            Self::Flag => "`#true` or `#false`",
            Self::Name => "a name",
            Self::Text => "text",
            Self::List => "a list, with commas",
            Self::Numbers => "numbers, as `\"0,8,16-19\"`",
            Self::Hostlist => "a hostlist, as `\"gpu[01-32]\"`",
            Self::Expression => "an expression",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// For the reference, `topoc explain` and an editor.
    pub meaning: &'static str,
    pub form: Form,
    /// What holds if it is left out. Empty where that needs no words.
    pub default: &'static str,
    pub kind: FieldKind,
    pub required: bool,
    #[cfg_attr(not(test), allow(dead_code))]
    pub verified: Option<Verified>,
}

impl Field {
    pub const fn new(name: &'static str, kind: FieldKind) -> Self {
        Self {
            name,
            meaning: "",
            form: Form::Name,
            default: "",
            kind,
            required: false,
            verified: None,
        }
    }

    pub const fn is(self, form: Form, meaning: &'static str) -> Self {
        Self { form, meaning, ..self }
    }

    pub const fn or(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn checked_by(self, check: Code) -> Self {
        Self { verified: Some(Verified::By(check)), ..self }
    }

    pub const fn unobservable(self, reason: &'static str) -> Self {
        Self { verified: Some(Verified::Never(reason)), ..self }
    }

    pub const fn label(self) -> Self {
        Self { verified: Some(Verified::IsLabel), ..self }
    }
}

pub const fn value(name: &'static str) -> Field {
    Field::new(name, FieldKind::Value)
}

pub const fn text(name: &'static str) -> Field {
    Field::new(name, FieldKind::Text)
}

pub const fn word(name: &'static str, choices: &'static [&'static str]) -> Field {
    Field::new(name, FieldKind::Word(choices))
}

pub const fn reference(
    name: &'static str,
    definition: &'static str,
    meaning: &'static str,
) -> Field {
    Field::new(name, FieldKind::Reference(definition)).is(Form::Name, meaning)
}

pub const fn count(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Count, meaning)
}

pub const fn share(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Share, meaning)
}

pub const fn rate(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Rate, meaning)
}

pub const fn time(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Time, meaning)
}

pub const fn length(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Length, meaning)
}

pub const fn shape(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Shape, meaning)
}

pub const fn flag(name: &'static str, meaning: &'static str) -> Field {
    value(name).is(Form::Flag, meaning)
}

pub const fn name(name: &'static str, meaning: &'static str) -> Field {
    text(name).is(Form::Name, meaning)
}

pub const fn list(name: &'static str, meaning: &'static str) -> Field {
    text(name).is(Form::List, meaning)
}

pub const fn numbers(name: &'static str, meaning: &'static str) -> Field {
    text(name).is(Form::Numbers, meaning)
}

pub const fn hostlist(name: &'static str, meaning: &'static str) -> Field {
    text(name).is(Form::Hostlist, meaning)
}

pub const NAME: Field = name("name", "Its name.").required().label();

/// The nodes that give a value a name.
pub const BINDERS: [&str; 2] = ["param", "let"];

/// Any node may have it, but for the `BINDERS`.
pub const WHEN: Field = flag("when", "Keeps the node only if this holds.").or("`#true`");

/// One node. Several specs may share a name, and are then told apart by their `kind` argument.
pub struct Spec {
    pub name: &'static str,
    pub meaning: &'static str,
    /// A right use, shown when the node is wrong.
    pub example: &'static str,
    /// Named, so that readers ask for arguments and properties alike.
    pub arguments: &'static [Field],
    /// In groups, so that nodes can share some.
    pub properties: &'static [&'static [Field]],
    pub children: &'static [&'static Spec],
    pub repeats: bool,
    /// Whether the last argument may repeat.
    pub variadic: bool,
    /// Whether it takes any property, for someone else to check.
    pub open: bool,
    /// Why no probe can see anything that it holds.
    pub unobservable: Option<&'static str>,
}

impl Spec {
    pub const fn new(name: &'static str, example: &'static str) -> Self {
        Self {
            name,
            meaning: "",
            example,
            arguments: &[],
            properties: &[],
            children: &[],
            repeats: false,
            variadic: false,
            open: false,
            unobservable: None,
        }
    }

    /// The help for a wrong use.
    pub fn usage(&self) -> String {
        format!("write it like `{}`", self.example)
    }

    pub fn property(&self, name: &str) -> Option<Field> {
        self.all_properties().find(|field| field.name == name)
    }

    /// The arguments, and then the properties.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.arguments.iter().copied().chain(self.all_properties())
    }

    pub fn all_properties(&self) -> impl Iterator<Item = Field> {
        self.properties.iter().flat_map(|group| group.iter().copied())
    }

    /// The position of the `kind` argument, and the words that select this spec.
    pub fn selector(&self) -> Option<(usize, &'static [&'static str])> {
        self.arguments.iter().enumerate().find_map(|(position, field)| match field.kind {
            FieldKind::Word(choices) if field.name == "kind" => Some((position, choices)),
            _ => None,
        })
    }
}
