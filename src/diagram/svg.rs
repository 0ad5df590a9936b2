//! A graph as SVG, laid out by dagre.

use dagre::graph::GraphOptions;
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};
use itertools::Itertools;
use maud::{Markup, html};

use super::Graph;

/// Beyond this many nodes and edges, a layout is slow and the picture of no use.
const MAX_PARTS: usize = 200;
/// Of a character in the page's fixed-width font, in pixels.
const WIDTH: f64 = 7.3;
const HEIGHT: f64 = 15.0;
const MAX_LINES: usize = 5;
const MAX_COLUMNS: usize = 36;

/// A label, cut to size.
struct Caption(Vec<String>);

impl Caption {
    fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Caption {
        let cut = |(row, line): (usize, &str)| match line.char_indices().nth(MAX_COLUMNS) {
            _ if row == MAX_LINES => "…".into(),
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.into(),
        };
        Caption(lines.take(MAX_LINES + 1).enumerate().map(cut).collect())
    }

    fn size(&self) -> (f64, f64) {
        let columns = self.0.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        ((columns as f64 * WIDTH).ceil(), self.0.len() as f64 * HEIGHT)
    }

    fn around(&self, x: Option<f64>, y: Option<f64>) -> Markup {
        let top = y.unwrap_or_default() - self.size().1 / 2.0 + HEIGHT * 0.75;
        html! {
            @for (row, line) in self.0.iter().enumerate() {
                text x=(x.unwrap_or_default().round()) y=((top + row as f64 * HEIGHT).round()) { (line) }
            }
        }
    }
}

impl Graph {
    /// `None` if it is too large. A node has its number in `data-node`, and an edge has `from-to` in `data-edge`.
    pub fn svg(&self) -> Option<Markup> {
        if self.nodes.is_empty() || self.nodes.len() + self.edges.len() > MAX_PARTS {
            return None;
        }
        let nodes = self.nodes.iter().map(|text| Caption::of(text.lines())).collect_vec();
        let edges = self.edges.values().map(|actions| Caption::of(actions.iter().map(|own| &**own))).collect_vec();
        let mut laid =
            dagre::graph::Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
        for (node, (width, height)) in nodes.iter().map(Caption::size).enumerate() {
            let label = NodeLabel { width: width + 20.0, height: height + 14.0, ..NodeLabel::default() };
            laid.set_node(node.to_string(), Some(label));
        }
        for ((from, to), (width, height)) in self.edges.keys().zip(edges.iter().map(Caption::size)) {
            let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
            laid.set_edge(from.to_string(), to.to_string(), Some(label), None);
        }
        let spacing =
            LayoutOptions { nodesep: 24.0, ranksep: 36.0, marginx: 10.0, marginy: 10.0, ..Default::default() };
        dagre::layout(&mut laid, Some(spacing));

        let boxes: Vec<_> = (0..nodes.len()).map(|node| laid.node(&node.to_string())).collect::<Option<_>>()?;
        let lines = self.edges.keys().map(|(from, to)| laid.edge(&from.to_string(), &to.to_string(), None));
        let lines: Vec<_> = lines.collect::<Option<_>>()?;
        let far = |x: Option<f64>, y: Option<f64>, width: f64, height: f64| {
            (x.unwrap_or_default() + width / 2.0, y.unwrap_or_default() + height / 2.0)
        };
        let corners = itertools::chain!(
            boxes.iter().map(|own| far(own.x, own.y, own.width, own.height)),
            lines.iter().map(|own| far(own.x, own.y, own.width, own.height)),
            lines.iter().flat_map(|own| &own.points).map(|point| (point.x, point.y)),
        );
        let (width, height) = corners.fold((0f64, 0f64), |(a, b), (x, y)| (a.max(x + 10.0), b.max(y + 10.0)));
        Some(html! {
            svg role="img" aria-label="State diagram" width=(width.ceil()) height=(height.ceil()) {
                @for ((from, to), caption, line) in itertools::izip!(self.edges.keys(), &edges, lines) {
                    g data-edge={ (from) "-" (to) } {
                        path d=(curve(line)) {}
                        (caption.around(line.x, line.y))
                    }
                }
                @for (node, (caption, own)) in nodes.iter().zip(boxes).enumerate() {
                    @let (x, y) = far(own.x, own.y, -own.width, -own.height);
                    g.start[self.starts.contains(&node)] data-node=(node) {
                        title { (self.nodes[node]) }
                        rect x=(x.round()) y=(y.round()) width=(own.width) height=(own.height) rx="7" {}
                        (caption.around(own.x, own.y))
                    }
                }
            }
        })
    }
}

/// A line from the first point to the last, with its corners rounded.
fn curve(edge: &EdgeLabel) -> String {
    let bends = edge.points.iter().skip(1).tuple_windows().with_position().map(|(position, (corner, next))| {
        let share = if position.is_last { 1.0 } else { 0.5 };
        let (x, y) = (corner.x + (next.x - corner.x) * share, corner.y + (next.y - corner.y) * share);
        format!("Q{:.0} {:.0} {x:.0} {y:.0}", corner.x, corner.y)
    });
    edge.points.iter().take(1).map(|start| format!("M{:.0} {:.0}", start.x, start.y)).chain(bends).collect()
}
