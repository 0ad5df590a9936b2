//! A graph in the languages of Graphviz and Mermaid. Nodes are numbered, so a spec's text stands only in labels.

use itertools::Itertools;

use super::Graph;

impl Graph {
    pub fn dot(&self, name: &str) -> String {
        // Graphviz also reads HTML entities in a label.
        let quoted = |text: &str| {
            format!(
                "\"{}\"",
                text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n")
            )
        };
        let nodes = self.nodes.iter().enumerate().map(|(node, text)| format!("n{node} [label={}]", quoted(text)));
        let starts = self.starts.iter().map(|node| format!("start -> n{node}"));
        let edges = self
            .edges
            .iter()
            .map(|((from, to), actions)| format!("n{from} -> n{to} [label={}]", quoted(&actions.iter().join("\n"))));
        let head = ["node [shape=box, style=rounded]", "start [shape=point]"].map(String::from);
        format!("digraph {} {{\n  {}\n}}\n", quoted(name), itertools::chain!(head, nodes, starts, edges).join("\n  "))
    }

    pub fn mermaid(&self) -> String {
        let escape = |c: char| match c {
            '\n' => "<br>".to_owned(),
            _ if c.is_alphanumeric() || " _=,.()[]{}-+".contains(c) => c.to_string(),
            _ => format!("#{};", u32::from(c)),
        };
        // A label cannot be empty.
        let quoted = |text: &str| format!("\"{:1}\"", text.chars().map(escape).join(""));
        let nodes = self.nodes.iter().enumerate().map(|(node, text)| format!("n{node}({})", quoted(text)));
        let starts = self.starts.iter().map(|node| format!("start --> n{node}"));
        let edges = self
            .edges
            .iter()
            .map(|((from, to), actions)| format!("n{from} -->|{}| n{to}", quoted(&actions.iter().join("\n"))));
        format!("flowchart TD\n  start((\" \"))\n  {}\n", itertools::chain!(nodes, starts, edges).join("\n  "))
    }
}
