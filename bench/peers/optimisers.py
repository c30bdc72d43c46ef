"""Other libraries' ways from returns to weights. They need cvxportfolio and scikit-learn."""

import time
from pathlib import Path

import numpy as np
import pandas as pd


def ledoit_wolf_weights(returns: pd.DataFrame, times: pd.Series, window: int) -> pd.DataFrame:
    """The long-only weights of least variance at each time, from the returns up to it."""
    from scipy.optimize import nnls
    from sklearn.covariance import ledoit_wolf

    rows = []
    for now in times:
        covariance, _ = ledoit_wolf(returns.loc[:now].tail(window))
        # Least w'Cw - 2 sum(w) over w >= 0 is the same portfolio, at another size.
        root = np.linalg.cholesky(covariance)
        weights, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(root))))
        rows.append(weights / weights.sum())
    return pd.DataFrame(rows, pd.Index(times, name="time"), returns.columns)


def factor_model(returns: pd.DataFrame, times: pd.Index) -> dict[str, pd.DataFrame]:
    """20 principal components of the last 500 returns, fitted at every 20th of the times."""
    from sklearn.utils.extmath import randomized_svd

    loadings, own = {}, {}
    for i, now in enumerate(times):
        if i % 20 == 0:
            window = returns.loc[:now].tail(500) / 500**0.5
            _, sizes, directions = randomized_svd(window.to_numpy(), 20, random_state=0)
            factors = pd.DataFrame(sizes[:, None] * directions, columns=returns.columns)
            rest = (window**2).sum() - (factors**2).sum()
        loadings[now], own[now] = factors, rest
    return {"F": pd.concat(loadings), "d": pd.DataFrame(own).T}


def time_cvxportfolio(
    returns: pd.DataFrame, forecasts: pd.DataFrame, folder: Path, fits_its_own: bool
) -> tuple[float, float]:
    """The seconds and the Sharpe ratio of a neutral book, with a risk model of 20 factors."""
    import cvxportfolio as cvx

    start = time.perf_counter()
    model = {"num_factors": 20} if fits_its_own else factor_model(returns, forecasts.index)
    risk = cvx.FactorModelCovariance(**model)
    cost, charged = (cvx.TransactionCost(a=0.001, b=None) for _ in range(2))
    limits = [
        cvx.DollarNeutral(),
        cvx.LeverageLimit(1),
        cvx.MaxWeights(0.02),
        cvx.MinWeights(-0.02),
    ]
    objective = cvx.ReturnsForecast(forecasts) - 50 * risk - 0.2 * cost
    policy = cvx.SinglePeriodOptimization(objective, limits, include_cash_return=False)
    market = cvx.UserProvidedMarketData(
        returns=returns.shift(-1).assign(cash=0.0),
        cash_key="cash",
        min_history=pd.Timedelta(0),
        base_location=folder,
    )
    simulator = cvx.MarketSimulator(market_data=market, costs=[charged], base_location=folder)
    result = simulator.backtest(policy, start_time=forecasts.index[0])
    return time.perf_counter() - start, result.sharpe_ratio
