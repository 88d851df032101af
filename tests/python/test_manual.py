"""The examples of the pages on Python give what they say."""

import contextlib
import doctest
import unittest

from models import ROOT, Case


class Manual(Case):
    def test_the_examples(self):
        for page in ("python.md", "python-egraph.md"):
            # A blank line ends the output of an example, and a fence does not.
            text = (ROOT / "docs" / page).read_text().replace("\n```\n", "\n\n")
            examples = doctest.DocTestParser().get_doctest(text, {}, page, f"docs/{page}", 0)
            with contextlib.chdir(self.folder):
                result = doctest.DocTestRunner().run(examples)
            self.assertGreater(result.attempted, 0)
            self.assertEqual(result.failed, 0)


if __name__ == "__main__":
    unittest.main()
