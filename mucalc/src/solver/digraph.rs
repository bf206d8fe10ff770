//! A large directed graph in two arrays, and its strongly connected components.

pub(crate) type Node = u32;

#[derive(Debug)]
pub(crate) struct Digraph {
    /// Node `n` has the targets `offsets[n]..offsets[n + 1]`.
    offsets: Vec<u32>,
    targets: Vec<Node>,
}

impl Default for Digraph {
    fn default() -> Self {
        Self { offsets: vec![0], targets: Vec::new() }
    }
}

impl Digraph {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn push(&mut self, targets: impl IntoIterator<Item = Node>) {
        self.targets.extend(targets);
        self.offsets.push(self.targets.len() as u32);
    }

    #[inline]
    pub fn successors(&self, node: Node) -> &[Node] {
        &self.targets[self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize]
    }

    pub fn reversed(&self) -> Self {
        let mut offsets = vec![0; self.offsets.len()];
        self.targets.iter().for_each(|&target| offsets[target as usize] += 1);
        for node in 1..offsets.len() {
            offsets[node] += offsets[node - 1];
        }
        let mut targets = vec![0; self.targets.len()];
        for source in (0..self.len() as Node).rev() {
            for &target in self.successors(source) {
                offsets[target as usize] -= 1;
                targets[offsets[target as usize] as usize] = source;
            }
        }
        Self { offsets, targets }
    }

    /// The components of the subgraph of `nodes`, one a row, each after those that it can reach.
    /// `marks` has a zero for each node of the graph, before and after.
    pub fn components(&self, nodes: &[Node], marks: &mut [u32]) -> Self {
        // Tarjan's algorithm. A mark is the lowest place on the stack that the node is known to reach.
        const OUTSIDE: u32 = 0;
        const UNSEEN: u32 = u32::MAX;
        nodes.iter().for_each(|&node| marks[node as usize] = UNSEEN);
        let mut components = Self::default();
        let mut stack = Vec::new();
        let mut frames: Vec<(Node, u32, std::slice::Iter<'_, Node>)> = Vec::new();
        let mut roots = nodes.iter();
        loop {
            let next = match frames.last_mut() {
                Some((.., successors)) => successors.next(),
                None => roots.next(),
            };
            let reached = match next {
                Some(&node) if marks[node as usize] == UNSEEN => {
                    stack.push(node);
                    marks[node as usize] = stack.len() as u32;
                    frames.push((node, stack.len() as u32, self.successors(node).iter()));
                    continue;
                }
                Some(&node) => node,
                None => {
                    let Some((node, place, _)) = frames.pop() else { return components };
                    if marks[node as usize] == place {
                        components.push(stack.drain(place as usize - 1..).inspect(|&n| marks[n as usize] = OUTSIDE));
                    }
                    node
                }
            };
            if let Some(&(parent, ..)) = frames.last().filter(|_| marks[reached as usize] != OUTSIDE) {
                marks[parent as usize] = marks[parent as usize].min(marks[reached as usize]);
            }
        }
    }
}
