"""Random chains of operators are read and written back.

CHAINS=N runs more of them. Past 1,500, some invalid candidates crash ONNX Runtime while a chain is drawn.
"""

import os
import random
import unittest

from chain import Chain
from harness import RoundTripCase, normal


class Random(RoundTripCase):
    def test_chains_keep_their_meaning_and_have_the_inferred_types(self):
        lines = 0
        for seed in range(count := int(os.environ.get("CHAINS", "150"))):
            chain = Chain(random.Random(seed))
            for _ in range(6):
                chain.extend()
            lines += len(chain.lines)
            proto, feeds = chain.model(), {"x": normal(*chain.input_shape)}
            with self.subTest(seed=seed):
                self.check(proto, feeds, *chain.other_feeds())
                self.check_interpreter(proto, feeds)
        self.assertGreater(lines, 3 * count)


if __name__ == "__main__":
    unittest.main()
