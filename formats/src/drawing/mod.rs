//! Graphs to look at, as DOT or as SVG that is laid out here.

mod dot;
mod layout;
mod plot;
mod svg;

pub use dot::{write_dot, write_dot_automaton};
pub use plot::{Mark, Plots, Point, Series};
pub use svg::{MAX_SVG_LINKS, MAX_SVG_NODES, write_svg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    State,
    InitialState,
    /// A component that is an automaton.
    Leaf,
    /// A component that is a network.
    Subnet,
    /// Vectors that join the same components.
    Junction,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub lines: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub lines: Vec<String>,
}

/// One graph. It is laid out in layers from its initial state, or else from its first node.
#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub title: String,
    pub has_arrows: bool,
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
}

/// `text` with the characters that XML forbids, or that a viewer would act on, spelled out.
fn printable(text: &str) -> String {
    let is_odd = |sign: char| sign.is_control() || matches!(sign, '\u{fffe}' | '\u{ffff}');
    text.chars().map(|sign| if is_odd(sign) { sign.escape_default().to_string() } else { sign.to_string() }).collect()
}
