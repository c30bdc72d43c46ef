"""The risk model of docs/optimiser.md, for symbols that have every bar, as a dense matrix."""

import numpy as np


def components(scores, count):
    """Their directions and variances, after three steps of subspace iteration from cosines."""
    times = len(scores)
    basis = np.cos(
        np.pi * np.outer(np.arange(times) + 0.5, np.arange(min(count + 4, times))) / times
    )
    for _ in range(3):
        basis = np.linalg.qr(scores @ scores.T @ basis)[0]
    _, sizes, directions = np.linalg.svd(basis.T @ scores, full_matrices=False)
    return directions[:count].T, sizes[:count] ** 2


def regimes(scores, directions, usual):
    """Each factor's recent variance over its usual one, and last that of what they leave."""
    level, kept = np.ones(len(usual)), 0.5 ** (1 / 12)
    for now in scores:
        squares = (now @ directions) ** 2
        squares = np.append(squares, max(now @ now - squares.sum(), 0))
        level = kept * level + (1 - kept) * np.where(usual > 1e-6, squares / usual.clip(1e-6), 1)
    return 0.25 + 0.75 * level


def covariance(closes, factors, window):
    """At the last of the closes, which are by day and symbol. There must be over 80 days."""
    stretches = (closes.index - np.datetime64("1970-01-01")).days // 28
    since_fit = (stretches == stretches[-1]).sum() - 1
    returns = closes.pct_change().to_numpy()[1:][-(window + since_fit) :]
    fitted = len(returns) - since_fit
    weights = 0.5 ** (np.arange(fitted)[::-1] / (window / 3))
    weights /= weights.sum()

    variances = weights @ returns[:fitted] ** 2
    moves = variances > 0
    scores = np.clip(returns[:, moves] / np.sqrt(variances[moves]), -8, 8)
    scores /= np.sqrt(weights @ scores[:fitted] ** 2)
    median = np.sort(variances[moves])[moves.sum() // 2]
    variances = np.where(moves, variances.clip(1e-4 * median), median)

    symbols = moves.sum()
    count = min(factors, symbols - 1, fitted // 2)
    directions, sizes = components(np.sqrt(weights)[:, None] * scores[:fitted], count)
    noise = max(symbols - sizes.sum(), 0) / (symbols - count)
    root = np.sqrt(symbols * (weights**2).sum())
    lower, upper = noise * (1 - root) ** 2, noise * (1 + root) ** 2
    moving = directions * ((sizes - upper).clip(0) * (sizes - lower).clip(0)) ** 0.25
    loadings = np.tile(moving.mean(axis=0), (len(moves), 1))
    loadings[moves] = moving
    own = (1 - (loadings**2).sum(axis=1)).clip(0.05)

    usual = np.append(sizes, symbols - sizes.sum())
    level = regimes(scores[max(fitted - 60, 0) :], directions, usual)
    correlations = loadings * level[:-1] @ loadings.T + np.diag(own * level[-1])
    return correlations * np.sqrt(np.outer(variances, variances))
