"""One rebalance of the optimiser, from given holdings, beside Clarabel's solution of it."""

import io

import cvxpy as cp
import numpy as np
import pandas as pd
import plain_risk
import pytest
from panels import load, panel

DAYS, WINDOW, YEAR, EQUITY = 130, 100, 365.25 * 5 / 7, 1e6
LIMITS = ["max-weight", "bounds", "beta", "groups", "size", "max-group-weight", "max-turnover"]
LIMITS += ["target-volatility", "max-tracking-error", "benchmark-weights"]


class Case:
    """A seeded market with holdings, costs and forecasts, for the program and for cvxpy."""

    def __init__(self, lockstep, seed, symbols=24, factors=4, alter=lambda returns: None):
        self.lockstep, self.factors = lockstep, factors
        rng = self.rng = np.random.default_rng(seed)
        self.groups = np.arange(symbols) % 3
        returns = rng.normal(0, 0.01, (DAYS, 1)) * rng.uniform(0.5, 1.5, symbols)
        returns += rng.normal(0, 0.01, (DAYS, 3))[:, self.groups]
        returns += rng.normal(size=(DAYS, symbols)) * rng.uniform(0.005, 0.03, symbols)
        alter(returns)
        news = rng.normal(size=(DAYS, symbols))
        bars = panel(rng, returns, news, gaps=0)
        load(lockstep, bars, "--features 'size = Log($volume / 1000000)'")
        self.size = news[-1].astype(np.float32).astype(float)
        self.closes = bars.pivot(index="time", columns="symbol", values="close")
        self.risk = plain_risk.covariance(self.closes, factors, WINDOW)
        self.alphas = rng.normal(0, 0.002, symbols)
        self.held = rng.normal(0, 0.5 / symbols, symbols)
        self.costs = {
            "fee": rng.uniform(0, 0.001, symbols),
            "sell_fee": rng.uniform(0, 0.001, symbols),
            "spread": rng.uniform(0, 0.001, symbols),
            "borrow_rate": rng.uniform(0, 0.1, symbols),
            "shortable": np.arange(symbols) % 7 != 5,
        }
        self.comparison = np.full(symbols, 1 / symbols)
        self.weights = cp.Variable(symbols)
        self.flags = [f"--groups {self.write('groups', group=self.groups)}"]
        self.constraints = [self.weights[~self.costs["shortable"]] >= 0] if symbols > 5 else []

    def write(self, name, **columns):
        pd.DataFrame(columns, self.closes.columns).to_csv(self.lockstep.folder / f"{name}.csv")
        return f"{name}.csv"

    def volatility(self, weights):
        return cp.norm(np.linalg.cholesky(YEAR * self.risk).T @ weights)

    def limit(self, limits, net, long_only):
        """Each limit is drawn so that it may bind, and so that all can be met."""
        rng, w, count = self.rng, self.weights, len(self.held)
        if long_only:
            self.held = rng.dirichlet(np.full(count, 20))
        if "benchmark-weights" in limits:
            self.comparison = rng.dirichlet(np.full(count, 20))
            self.flags += [f"--benchmark-weights {self.write('index', weight=self.comparison)}"]
        active = w - self.comparison if long_only else w
        sums = np.eye(3)[self.groups].T @ active
        edges = np.array([-rng.uniform(0, 4, count), rng.uniform(2, 4, count)]) / count
        betas = self.risk @ self.comparison / (self.comparison @ self.risk @ self.comparison)
        usual = float(self.volatility(self.comparison).value)
        ceilings = {
            "leverage": (cp.norm1(w), 1 if long_only else rng.uniform(0.8, 2)),
            "max-weight": (cp.norm_inf(w), rng.uniform(2, 4) / count),
            "max-group-weight": (cp.norm_inf(sums), rng.uniform(0.14, 0.2) / (1 + 9 * long_only)),
            "max-turnover": (cp.norm1(w - self.held), rng.uniform(0.55, 0.8)),
            "target-volatility": (
                self.volatility(w),
                usual * rng.uniform(0.15, 0.2) + (net or 0) * usual,
            ),
            "max-tracking-error": (
                self.volatility(w - (net or 0) * self.comparison),
                rng.uniform(0.01, 0.03),
            ),
        }
        for name in ceilings.keys() & {*limits, "leverage"}:
            self.flags += [f"--{name} {ceilings[name][1]}"]
            self.constraints += [ceilings[name][0] <= ceilings[name][1]]
        neutral = {
            "beta": betas @ active,
            "groups": sums,
            "size": (self.size - self.size.mean()) @ active,
        }
        names = sorted(neutral.keys() & limits)
        self.flags += [f"--neutral {','.join(names)}"] * bool(names)
        self.constraints += [neutral[name] == 0 for name in names]
        if "bounds" in limits:
            self.flags += [f"--bounds {self.write('bounds', min=edges[0], max=edges[1])}"]
            self.constraints += [w >= edges[0], w <= edges[1]]
        self.flags += [f"--net {'free' if net is None else net}", "--long-only" * long_only]
        self.constraints += [cp.sum(w) == net] * (net is not None) + [w >= 0] * long_only
        self.active = active

    def objective(self, aversion, cost_weight, impact):
        costs, trades = self.costs, self.weights - self.held
        buying = costs["fee"] + costs["spread"] / 2
        trading = buying @ cp.abs(trades) + costs["sell_fee"] @ cp.neg(trades)
        return (
            self.alphas @ self.weights
            - aversion / 2 * cp.quad_form(self.active, cp.psd_wrap(self.risk))
            - cost_weight * (trading + impact * cp.sum_squares(trades))
            - costs["borrow_rate"] / YEAR @ cp.neg(self.weights)
        )

    def ours(self, flags):
        prices = self.closes.iloc[-1].to_numpy()
        words = (
            f"predict --signals {self.write('signals', time=self.closes.index[-1], signal=self.alphas)} "
            f"--holdings {self.write('held', shares=self.held * EQUITY / prices)} "
            f"--cash={EQUITY * (1 - self.held.sum())} --costs {self.write('costs', **self.costs)} "
            f"--data data.h5 --portfolio optimise --signals-are returns --min-trade 0 "
            f"--risk-window {WINDOW} --risk-factors {self.factors}"
        )
        result = self.lockstep.run(" ".join([words, flags, *self.flags]))
        assert result.returncode == 0 and "no way to meet" not in result.stderr, result.stderr
        orders = pd.read_csv(io.StringIO(result.stdout), float_precision="round_trip")
        shares = orders["shares"].where(orders["side"] == "buy", -orders["shares"])
        bought = shares.set_axis(orders["symbol"]).reindex(self.closes.columns, fill_value=0)
        return self.held + bought.to_numpy(float) * prices / EQUITY

    def check(self):
        aversion, cost_weight = 10 ** self.rng.uniform(0.5, 2.5), self.rng.uniform(0.2, 1)
        impact = self.rng.uniform(0, 0.01)
        objective = self.objective(aversion, cost_weight, impact)
        problem = cp.Problem(cp.Maximize(1e3 * objective), self.constraints)
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
        best, theirs = objective.value, self.weights.value
        flags = f"--risk-aversion {aversion} --cost-weight {cost_weight} --impact {impact}"
        self.weights.value = self.ours(flags)
        assert objective.value == pytest.approx(best, rel=1e-6)
        np.testing.assert_allclose(self.weights.value, theirs, atol=1e-4)
        assert max(np.max(limit.violation()) for limit in self.constraints) < 1e-6


def suited(limits, net, long_only):
    """Those of the limits that make sense with that sum of weights."""
    unsuited = set() if net else {"max-tracking-error"}
    unsuited |= {"max-group-weight"} if "groups" in limits else set()
    unsuited |= {"groups", "beta"} if net and not long_only else set()
    # Long-only, a volatility target sets the book's size, and is no limit of a convex problem.
    return set(limits) - unsuited - ({"target-volatility"} if long_only else set())


BOOKS = [(0, False), (1, True), (None, False), (0.3, False)]


@pytest.mark.parametrize("seed", range(32))
def test_random_problems_with_every_limit(lockstep, seed):
    case = Case(lockstep, seed)
    chosen = [name for name in LIMITS if seed < 4 or case.rng.random() < 0.5]
    case.limit(suited(chosen, *BOOKS[seed % 4]), *BOOKS[seed % 4])
    case.check()


def make_twins(returns):
    returns[:, 3] = returns[:, 0]


def freeze_one(returns):
    returns[:, 2] = 0


@pytest.mark.parametrize("book", BOOKS[:3])
@pytest.mark.parametrize(
    "odd",
    [
        pytest.param({"symbols": 5, "factors": 20}, id="more factors than symbols"),
        pytest.param({"alter": make_twins}, id="twins"),
        pytest.param({"alter": freeze_one}, id="no variance"),
        pytest.param({"symbols": 1}, id="one symbol"),
        pytest.param({"factors": 0}, id="no factors"),
        pytest.param({}, id="no forecast"),
    ],
)
def test_degenerate_problems(lockstep, odd, book):
    case = Case(lockstep, 100, **odd)
    case.alphas *= bool(odd)
    case.limit({"max-weight"}, *book)
    case.check()
