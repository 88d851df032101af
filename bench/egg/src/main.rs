//! Runs a workload on egg: `egg-driver TERM_FILE RULES_FILE ITERATIONS`.
//! Prints the node and class counts, and the seconds spent saturating.

use egg::{define_language, Id, Pattern, RecExpr, Rewrite, Runner, SimpleScheduler, Symbol};
use std::{env, error::Error, fs, time::Duration, time::Instant};

// Children held inline are faster and smaller than `SymbolLang`, which allocates for each node.
define_language! {
    enum Term {
        Leaf(Symbol),
        Binary(Symbol, [Id; 2]),
    }
}

fn parse_rule(line: &str) -> Result<Rewrite<Term, ()>, Box<dyn Error>> {
    let (name, sides) = line.split_once(':').ok_or("a rule needs a name")?;
    let (lhs, rhs) = sides.split_once("=>").ok_or("a rule needs two sides")?;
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
