import unittest

from server import greet


class GreetTest(unittest.TestCase):
    def test_greets_only_someone_with_a_name(self) -> None:
        self.assertEqual(greet("Ada"), "Hello, Ada!")
        self.assertRaises(ValueError, greet, " ")
