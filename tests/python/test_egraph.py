"""`tautomer.egraph`, beyond the examples of its page."""

import gc
import pickle
import threading
import unittest
import weakref
from fractions import Fraction

from tautomer import Error
from tautomer.egraph import Analysis, EGraph, Node, Rule, Term, Variable

SUM = "comm: (+ ?a ?b) => (+ ?b ?a)\nassoc: (+ (+ ?a ?b) ?c) => (+ ?a (+ ?b ?c))"


class Size(Analysis):
    def make(self, op, children):
        return 1 + sum(children)

    def join(self, a, b):
        return min(a, b)


class Terms(unittest.TestCase):
    def test_text_stays_text(self):
        term = Term("a b", "?x", Variable("x"), Fraction(1, 2), Term("=>"))
        self.assertEqual(str(term), '("a b" "?x" ?x 1/2 "=>")')
        self.assertEqual(Term.parse(str(term)), term)
        self.assertNotEqual(Term("?x"), Variable("x"))
        self.assertRaisesRegex(Error, "no name for a variable", Variable, "a;b")
        self.assertRaisesRegex(Error, "term:1:1: this", Term.parse, "(f x")
        self.assertRaises(Error, Variable, "a b")

    def test_a_deep_and_shared_term(self):
        term = Term("x")
        for _ in range(5000):
            term = Term("f", term, term)
        graph = EGraph()
        root = graph.add(pickle.loads(pickle.dumps(term)))
        self.assertEqual(len(graph), 5001)
        self.assertTrue(graph.extract(root, cost=lambda _, parts: 1 + max(parts, default=0)) == term)


class Graphs(unittest.TestCase):
    def test_bad_arguments(self):
        graph = EGraph()
        graph.add("(f x)")
        self.assertRaisesRegex(Error, "no class 7", graph.nodes, 7)
        self.assertRaisesRegex(Error, "no class -1", graph.merge, -1, 0)
        self.assertRaisesRegex(Error, "nothing binds", graph.add, "(f ?a)")
        self.assertRaisesRegex(Error, "does not hold y", graph.extract, "y")
        self.assertRaisesRegex(Error, "explanations=True", graph.explain, "x", "x")
        self.assertRaisesRegex(Error, "rules:2:5", graph.run, "a: x => y\nb: (")
        self.assertRaisesRegex(Error, "not bound", Rule, "r", "x", "?a")
        self.assertRaisesRegex(Error, "no test", Rule, "r", "?a", "x", when="(big ?a)")

    def test_pruning(self):
        graph = EGraph()
        root = graph.add("(f x)")
        graph.run([Rule("r", "(f ?a)", lambda _: "(g (g ?a))", subsume=True)])
        self.assertEqual(str(graph.extract(root)), "(g (g x))")
        graph.remove(Node("f", (graph.find("x"),)))
        self.assertIsNone(graph.lookup("(f x)"))

    def test_a_failing_rule_leaves_the_graph_usable(self):
        graph = EGraph()
        graph.add("(+ (+ a b) c)")
        self.assertRaises(
            ZeroDivisionError, graph.run, [Rule("r", "?a", "?a", when=str), Rule("s", "a", lambda _: 1 / 0)]
        )
        self.assertRaisesRegex(Error, "cannot run rules", graph.run, [Rule("r", "a", lambda m: m.graph.run(SUM))])
        self.assertEqual(graph.run(SUM).sizes[-1], (15, 7))

    def test_an_analysis_cannot_change_the_graph_where_it_must_not(self):
        class Meddling(Size):
            def join(self, a, b):
                return graph.add("z")

        graph = EGraph(Meddling())
        self.assertRaisesRegex(Error, "cannot change", graph.merge, "x", "y")
        self.assertRaisesRegex(Error, "no more use", graph.classes)

    def test_a_graph_with_an_analysis_is_collected(self):
        class Modifying(Size):
            def modify(self, graph, id):
                graph.data(id)

        graph = EGraph(Modifying())
        graph.add("(+ a (+ b c))")
        graph.run(SUM)
        gone = weakref.ref(graph)
        del graph
        gc.collect()
        self.assertIsNone(gone())

    def test_threads_share_a_graph(self):
        graph = EGraph(Size())
        root = graph.add("(+ (+ (+ (+ (+ (+ a b) c) d) e) f) g)")
        threads = [threading.Thread(target=graph.run, args=(SUM,)) for _ in range(3)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            self.assertEqual(graph.data(root), 13)
        self.assertEqual(len(graph.classes()), 127)

    def test_a_picture_escapes_names(self):
        graph = EGraph()
        graph.add(Term("<script>", "x"))
        self.assertIn("<svg", graph._repr_html_())
        self.assertIn("&lt;script&gt;", graph._repr_html_())

    def test_a_removed_node_can_be_added_again(self):
        for explanations in (False, True):
            graph = EGraph(explanations=explanations)
            graph.merge("(f x)", "y")
            graph.remove(Node("f", (graph.find("x"),)))
            self.assertIsNotNone(graph.add("(f x)"))
            self.assertIsNotNone(graph.lookup("(f x)"))

    def test_what_could_be_misread_in_a_rule_is_refused(self):
        with self.assertRaisesRegex(TypeError, "`when` is a text or a function"):
            Rule("r", "(div ?a ?a)", "1", when=Term.parse("(!= ?a 0)"))
        graph = EGraph()
        graph.add("(id x)")
        with self.assertRaisesRegex(TypeError, "a class or a number"):
            graph.run([Rule("id", "(id ?a)", lambda match: match["?a"])])

    def test_a_failed_explanation_adds_nothing(self):
        graph = EGraph(explanations=True)
        with self.assertRaisesRegex(Error, "not known to be equal"):
            graph.explain(graph.add("x"), "(typo y)")
        self.assertEqual(len(graph), 1)

    def test_a_term_whose_tree_is_huge_is_extracted_but_not_written(self):
        term = Term("x")
        for _ in range(1100):
            term = Term("f", term, term)
        graph = EGraph()
        self.assertEqual(repr(graph.extract(graph.add(term))), "<Term 'f' of 1,101 distinct nodes>")
        self.assertRaisesRegex(Error, "too many to write", str, term)


if __name__ == "__main__":
    unittest.main()
