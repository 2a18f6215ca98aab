"""A reference implementation of MRG31k3p, in Python's exact integers."""

import numpy as np

M1, M2 = 2**31 - 1, 2**31 - 21069
A1 = np.array([[0, 2**22, 129], [1, 0, 0], [0, 1, 0]], object)
A2 = np.array([[2**15, 0, 32769], [1, 0, 0], [0, 1, 0]], object)


def exponentiate_matrix(matrix, exponent, modulus):
    result = np.eye(3, dtype=object)
    while exponent:
        if exponent & 1:
            result = result @ matrix % modulus
        matrix, exponent = matrix @ matrix % modulus, exponent >> 1
    return result


def jump_state(state, steps):
    x, y = np.array([int(word) for word in state], object).reshape(2, 3)
    return [
        *(exponentiate_matrix(A1, steps, M1) @ x % M1),
        *(exponentiate_matrix(A2, steps, M2) @ y % M2),
    ]


def generate_words(table, count):
    """Return the next `count` words of the substreams in `table`, and the advanced table."""
    table, result = [[int(word) for word in row] for row in table], []
    for i in range(count):
        x1, x2, x3, y1, y2, y3 = row = table[i % len(table)]
        x, y = (2**22 * x2 + 129 * x3) % M1, (2**15 * y1 + 32769 * y3) % M2
        row[:] = x, x1, x2, y, y1, y2
        result.append((x - y) % M1 or M1)
    return np.array(result, np.int64), np.array(table, np.int32)


def make_state_with_next_word(word):
    """Return a state whose next word is `word`. With y = (0, 1, 0), the word is the next x."""
    x = word % M1
    third = (x - 2**22) * pow(129, -1, M1) % M1
    return [1, 1, third, 0, 1, 0]


def make_table_with_next_word(word, count):
    """Return `count` unrelated states, each of which has `word` as its next word."""
    x1, x3, y1, y2, y3 = np.random.default_rng(0).integers(1, M2, (5, count))
    x = (word + (2**15 * y1 + 32769 * y3) % M2) % M1
    x2 = (x - 129 * x3) % M1 * pow(2**22, -1, M1) % M1
    return np.stack([x1, x2, x3, y1, y2, y3], axis=1).astype(np.int32)
