//! Functions of scripts and methods of Java, and the names that people know them by.

use serde::Serialize;

/// A script's function, or a Java method.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// Its own name: `find_path` or `add`.
    pub name: String,
    /// Its script or its class: `scripts/game.lua` or `shop.Cart`.
    pub module: String,
    /// A Java method's parameters, as `String, int`. A script's function has `None`.
    pub parameters: Option<String>,
    /// Whether it is the host's code rather than the guest's.
    pub native: bool,
}

impl Function {
    /// A script's function.
    pub(super) fn script(module: &str, name: &str) -> Self {
        Self { name: name.to_owned(), module: module.to_owned(), parameters: None, native: false }
    }

    /// A Java method, from the JVM's spelling of its class and its descriptor.
    pub(super) fn java(class: &str, name: &str, descriptor: &str) -> Self {
        let (module, parameters) = (class.replace('/', "."), Some(parameters(descriptor)));
        Self { name: name.to_owned(), module, parameters, native: false }
    }

    /// A name that tells it from all others: `find_path (game.lua)` or `shop.Cart.add(int)`.
    pub fn full_name(&self) -> String {
        self.at_line(0)
    }

    /// The full name with a line, unless that is zero: `find_path (game.lua:112)`.
    pub fn at_line(&self, line: u32) -> String {
        let Self { name, module, .. } = self;
        let line = if line == 0 { String::new() } else { format!(":{line}") };
        match &self.parameters {
            _ if module.is_empty() => name.clone(),
            Some(parameters) => format!("{module}.{name}({parameters}){line}"),
            None => format!("{name} ({module}{line})"),
        }
    }

    /// Its script's folder, or its class's package; empty if there is none.
    pub fn package(&self) -> &str {
        // A hidden class ends in an address, as in `shop.Cart$$Lambda.0x00007f`.
        let outer = self.module.split("$$").next().unwrap_or_default();
        // The dot of `game.lua` starts no class's name, but that of `app.Main` does.
        let class = outer.rsplit_once('.').filter(|(_, class)| {
            self.parameters.is_some() || class.starts_with(char::is_uppercase)
        });
        outer.rsplit_once(['/', '\\']).or(class).map_or("", |(package, _)| package)
    }
}

/// Turns `(Ljava/lang/String;[I)V` into `String, int[]`.
pub(crate) fn parameters(descriptor: &str) -> String {
    let inside = descriptor.strip_prefix('(').and_then(|rest| rest.split(')').next());
    let short = |name: String| name.rsplit('.').next().unwrap_or_default().to_owned();
    Vec::from_iter(descriptor_types(inside.unwrap_or_default()).map(short)).join(", ")
}

/// The types in a descriptor such as `I[Ljava/lang/String;`, as `int` and `java.lang.String[]`.
pub(crate) fn descriptor_types(mut descriptor: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let element = descriptor.trim_start_matches('[');
        let dimensions = descriptor.len() - element.len();
        let mut characters = element.chars();
        let (letter, rest) = (characters.next()?, characters.as_str());
        let name;
        (name, descriptor) = match letter {
            'L' => rest.split_once(';').unwrap_or((rest, "")),
            'B' => ("byte", rest),
            'C' => ("char", rest),
            'D' => ("double", rest),
            'F' => ("float", rest),
            'I' => ("int", rest),
            'J' => ("long", rest),
            'S' => ("short", rest),
            'Z' => ("boolean", rest),
            _ => (element, ""),
        };
        Some(name.replace('/', ".") + &"[]".repeat(dimensions))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_java_methods_as_the_jdk_does() {
        let put = Function::java("java/util/HashMap", "put", "(ILjava/util/Map$Entry;[[Z)V");
        assert_eq!(put.full_name(), "java.util.HashMap.put(int, Map$Entry, boolean[][])");
        assert_eq!(put.package(), "java.util");
        assert_eq!(Function::java("shop/Cart$$Lambda/0x7f", "run", "()V").package(), "shop");
        assert_eq!(Function::java("A", "b", "(é[").full_name(), "A.b(é[)");
    }

    #[test]
    fn descriptors_become_type_names() {
        let types: Vec<_> = descriptor_types("I[[Ljava/lang/String;Z").collect();
        assert_eq!(types, ["int", "java.lang.String[][]", "boolean"]);
    }

    #[test]
    fn a_script_is_in_its_folder() {
        let packages = ["ai/v1.2/path.lua", "game.lua", "app.Main", r"mods\Game.lua"]
            .map(|module| Function::script(module, "f").package().to_owned());
        assert_eq!(packages, ["ai/v1.2", "", "app", "mods"]);
        assert_eq!(Function::script("game.lua", "update").at_line(7), "update (game.lua:7)");
    }
}
