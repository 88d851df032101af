//! Runs a workload on egg: `egg-driver TERM_FILE RULES_FILE ITERATIONS`.
//! Prints the node and class counts, and the seconds spent saturating.

use egg::{FromOp, Id, Language, Pattern, RecExpr, Rewrite, Runner, SimpleScheduler, Symbol};
use std::{convert::Infallible, env, error::Error, fmt, fs, time::Duration, time::Instant};

/// As small and as well indexed as a language that a program would define: `SymbolLang` allocates for each node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Term {
    Inline(Symbol, u8, [Id; 2]),
    Wide(Symbol, Box<Vec<Id>>),
}

impl Language for Term {
    type Discriminant = (Symbol, usize);

    fn discriminant(&self) -> Self::Discriminant {
        let (Term::Inline(op, ..) | Term::Wide(op, _)) = self;
        (*op, self.len())
    }
    fn matches(&self, other: &Self) -> bool {
        self.discriminant() == other.discriminant()
    }
    fn children(&self) -> &[Id] {
        match self {
            Term::Inline(_, arity, children) => &children[..*arity as usize],
            Term::Wide(_, children) => children,
        }
    }
    fn children_mut(&mut self) -> &mut [Id] {
        match self {
            Term::Inline(_, arity, children) => &mut children[..*arity as usize],
            Term::Wide(_, children) => children,
        }
    }
}

impl FromOp for Term {
    type Error = Infallible;

    fn from_op(op: &str, children: Vec<Id>) -> Result<Self, Infallible> {
        let child = |position| children.get(position).copied().unwrap_or_default();
        Ok(match children.len() {
            arity @ 0..=2 => Term::Inline(op.into(), arity as u8, [child(0), child(1)]),
            _ => Term::Wide(op.into(), Box::new(children)),
        })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.discriminant().0.fmt(formatter)
    }
}

fn parse_rule(line: &str) -> Result<Rewrite<Term, ()>, Box<dyn Error>> {
    let (name, sides) = line.split_once(':').ok_or("a rule needs a name")?;
    let (lhs, rhs) = sides.split_once(" => ").ok_or("a rule needs two sides")?;
    let (lhs, rhs): (Pattern<Term>, Pattern<Term>) = (lhs.parse()?, rhs.parse()?);
    Ok(Rewrite::new(name, lhs, rhs)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [term, rules, iterations] = &arguments[..] else {
        return Err("usage: egg-driver TERM_FILE RULES_FILE ITERATIONS".into());
    };
    let term: RecExpr<Term> = fs::read_to_string(term)?.parse()?;
    let rules: Vec<_> = fs::read_to_string(rules)?
        .lines()
        .map(parse_rule)
        .collect::<Result<_, _>>()?;
    let runner = Runner::default()
        .with_scheduler(SimpleScheduler)
        .with_iter_limit(iterations.parse()?)
        .with_node_limit(usize::MAX)
        .with_time_limit(Duration::MAX)
        .with_expr(&term);
    let start = Instant::now();
    let graph = runner.run(&rules).egraph;
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "{} {} {seconds}",
        graph.total_number_of_nodes(),
        graph.number_of_classes()
    );
    std::process::exit(0) // Freeing the e-graph is not part of the work.
}
