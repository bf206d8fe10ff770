//! Graphviz's DOT language.

use std::io::{self, Write};

use super::{Panel, Shape, printable};

const INITIAL: &str = "style=\"filled,bold\", fillcolor=\"#ffe9b3\"";

/// Lines of text as a DOT string. Graphviz reads backslashes and HTML entities in labels.
fn quote<S: AsRef<str>>(lines: &[S]) -> String {
    let escape = |line: &S| printable(line.as_ref()).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", Vec::from_iter(lines.iter().map(escape)).join("\\n"))
}

/// Each panel is a cluster.
pub fn write_dot(panels: &[Panel], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph {{")?;
    for (number, panel) in panels.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{\n    label={};", quote(&[&panel.title]))?;
        for (index, node) in panel.nodes.iter().enumerate() {
            let style = match node.shape {
                Shape::State => "shape=ellipse",
                Shape::InitialState => INITIAL,
                Shape::Leaf => "shape=box",
                Shape::Subnet => "shape=box, peripheries=2",
                Shape::Junction => "shape=box, style=\"rounded,dashed\"",
            };
            writeln!(out, "    n{number}_{index} [label={}, {style}];", quote(&node.lines))?;
        }
        for link in &panel.links {
            let direction = if panel.has_arrows { "" } else { ", dir=none" };
            writeln!(
                out,
                "    n{number}_{} -> n{number}_{} [label={}{direction}];",
                link.from,
                link.to,
                quote(&link.lines)
            )?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// An automaton of any size, with one line for each named state and each transition. A transition
/// is a source, an index into `labels` and a target.
pub fn write_dot_automaton<'a>(
    initial: u32,
    names: impl Iterator<Item = (u32, &'a str)>,
    labels: &[String],
    transitions: impl Iterator<Item = (u32, usize, u32)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "digraph {{\n  {initial} [{INITIAL}];")?;
    for (state, name) in names {
        writeln!(out, "  {state} [label={}];", quote(&[name]))?;
    }
    let labels = Vec::from_iter(labels.iter().map(|label| quote(&[label])));
    for (source, label, target) in transitions {
        writeln!(out, "  {source} -> {target} [label={}];", labels[label])?;
    }
    writeln!(out, "}}")
}
