//! Pursues one goal of bench/differentiation on egg: `differentiate RULES_FILE TERM GOAL NODE_LIMIT`.
//! Prints whether it was reached, the node count, and the seconds spent.

use egg::*;
use num_rational::Rational64 as Number;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Zero};
use std::{env, error::Error, fs, time::Duration, time::Instant};

define_language! {
    enum Math {
        "d" = Derivative([Id; 2]),
        "+" = Sum([Id; 2]),
        "-" = Difference([Id; 2]),
        "*" = Product([Id; 2]),
        "/" = Quotient([Id; 2]),
        "pow" = Power([Id; 2]),
        "sin" = Sin(Id),
        "cos" = Cos(Id),
        "exp" = Exp(Id),
        "log" = Log(Id),
        Number(Number),
        Symbol(Symbol),
    }
}

type Graph = EGraph<Math, Folding>;

/// As `--fold rational`, though in 64 bits.
#[derive(Default)]
struct Folding;

fn power(base: Number, exponent: Number) -> Option<Number> {
    if !exponent.is_integer() || (base.is_zero() && *exponent.numer() <= 0) {
        return None;
    }
    let whole = num_traits::checked_pow(base, exponent.numer().unsigned_abs() as usize)?;
    Some(if *exponent.numer() < 0 { whole.recip() } else { whole })
}

impl Analysis<Math> for Folding {
    type Data = Option<Number>;

    fn make(graph: &mut Graph, node: &Math, _: Id) -> Self::Data {
        let value = |id: &Id| graph[*id].data;
        match node {
            Math::Number(number) => Some(*number),
            Math::Sum([a, b]) => value(a)?.checked_add(&value(b)?),
            Math::Difference([a, b]) => value(a)?.checked_sub(&value(b)?),
            Math::Product([a, b]) => value(a)?.checked_mul(&value(b)?),
            Math::Quotient([a, b]) => value(a)?.checked_div(&value(b)?),
            Math::Power([a, b]) => power(value(a)?, value(b)?),
            _ => None,
        }
    }

    fn merge(&mut self, into: &mut Self::Data, from: Self::Data) -> DidMerge {
        merge_max(into, from)
    }

    fn modify(graph: &mut Graph, id: Id) {
        if let Some(number) = graph[id].data {
            let leaf = graph.add(Math::Number(number));
            graph.union(id, leaf);
            graph[id].nodes.retain(Math::is_leaf);
        }
    }
}

type Test = Box<dyn Fn(&mut Graph, Id, &Subst) -> bool + Send + Sync>;

/// The few tests that the rules use.
fn parse_test(words: &[&str]) -> Result<Test, Box<dyn Error>> {
    if let ["not", rest @ ..] = words {
        let inner = parse_test(rest)?;
        return Ok(Box::new(move |graph, id, bindings| !inner(graph, id, bindings)));
    }
    let a: Var = words[1].parse()?;
    Ok(match words {
        ["number", _] => Box::new(move |graph, _, bindings| graph[bindings[a]].data.is_some()),
        ["symbol", _] => Box::new(move |graph, _, bindings| {
            graph[bindings[a]].iter().any(|node| matches!(node, Math::Symbol(_)))
        }),
        ["=", _, "0"] => Box::new(move |graph, _, bindings| graph[bindings[a]].data == Some(Number::zero())),
        ["=", _, other] => {
            let b: Var = other.parse()?;
            Box::new(move |graph, _, bindings| graph.find(bindings[a]) == graph.find(bindings[b]))
        }
        _ => return Err(format!("unknown test {words:?}").into()),
    })
}

fn parse_rule(line: &str) -> Result<Rewrite<Math, Folding>, Box<dyn Error>> {
    let (name, sides) = line.split_once(':').ok_or("a rule needs a name")?;
    let (lhs, rest) = sides.split_once(" => ").ok_or("a rule needs two sides")?;
    let (rhs, conditions) = rest.split_once(" if ").unwrap_or((rest, ""));
    let (lhs, applier): (Pattern<Math>, Pattern<Math>) = (lhs.parse()?, rhs.parse()?);
    if conditions.is_empty() {
        return Ok(Rewrite::new(name, lhs, applier)?);
    }
    let tests: Vec<Test> = conditions
        .replace(['(', ')'], " ")
        .split(',')
        .map(|test| parse_test(&test.split_whitespace().collect::<Vec<_>>()))
        .collect::<Result<_, _>>()?;
    let condition = move |graph: &mut Graph, id, bindings: &Subst| tests.iter().all(|test| test(graph, id, bindings));
    Ok(Rewrite::new(name, lhs, ConditionalApplier { condition, applier })?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [rules, term, goal, node_limit] = &arguments[..] else {
        return Err("usage: differentiate RULES_FILE TERM GOAL NODE_LIMIT".into());
    };
    let rules: Vec<_> = fs::read_to_string(rules)?
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(parse_rule)
        .collect::<Result<_, _>>()?;
    let is_met = |runner: &Runner<Math, Folding>| runner.egraph.find(runner.roots[0]) == runner.egraph.find(runner.roots[1]);
    let runner = Runner::default()
        .with_node_limit(node_limit.parse()?)
        .with_time_limit(Duration::MAX)
        .with_expr(&term.parse()?)
        .with_expr(&goal.parse()?)
        .with_hook(move |runner| if is_met(runner) { Err("goal".into()) } else { Ok(()) });
    let start = Instant::now();
    let runner = runner.run(&rules);
    let seconds = start.elapsed().as_secs_f64();
    println!("{} {} {seconds}", is_met(&runner), runner.egraph.total_number_of_nodes());
    std::process::exit(0) // Freeing the e-graph is not part of the work.
}
