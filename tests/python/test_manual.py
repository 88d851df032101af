"""The examples of docs/python.md give what it says."""

import contextlib
import doctest
import unittest

from models import ROOT, Case


class Manual(Case):
    def test_the_examples(self):
        # A blank line ends the output of an example, and a fence does not.
        text = (ROOT / "docs/python.md").read_text().replace("\n```\n", "\n\n")
        examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", "docs/python.md", 0)
        with contextlib.chdir(self.folder):
            result = doctest.DocTestRunner().run(examples)
        self.assertGreater(result.attempted, 0)
        self.assertEqual(result.failed, 0)


if __name__ == "__main__":
    unittest.main()
