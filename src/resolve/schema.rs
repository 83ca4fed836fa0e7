//! The vocabulary in which each node's reader states what the node may hold.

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

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub kind: FieldKind,
    pub required: bool,
}

impl Field {
    pub const fn new(name: &'static str, kind: FieldKind) -> Self {
        Self { name, kind, required: false }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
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

pub const fn reference(name: &'static str, definition: &'static str) -> Field {
    Field::new(name, FieldKind::Reference(definition))
}

pub const NAME: Field = text("name").required();

/// One node. Several specs may share a name, and are then told apart by their `kind` argument.
pub struct Spec {
    pub name: &'static str,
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
}

impl Spec {
    pub const fn new(name: &'static str, example: &'static str) -> Self {
        let (arguments, properties, children) = (&[], &[], &[]);
        let (repeats, variadic, open) = (false, false, false);
        Self { name, example, arguments, properties, children, repeats, variadic, open }
    }

    pub fn property(&self, name: &str) -> Option<Field> {
        self.all_properties().find(|field| field.name == name)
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
