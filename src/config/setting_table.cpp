// Every setting, once. Flags, configuration keys, help, a run's stored configuration and
// docs/settings.md all come from here; the defaults are those of the fields.
#include "learner_settings.hpp"
#include "lockstep/config/settings.hpp"
#include "lockstep/eval/decisions.hpp"

namespace lockstep {
namespace {

using enum Setting::Scope;

constexpr Setting::Bounds kCost{0, 0.1};

std::vector<std::string> portfolio_names() {
  std::vector<std::string> names;
  for (const PortfolioKind& kind : kPortfolioKinds) names.emplace_back(kind.name);
  return names;
}

// The settings that several commands have.
Setting data_setting(std::string& path) {
  return {"data", &path, "the data set's file, as import or synth writes it", {}, kAdjustable};
}
/// The bound on --seed is low enough that a double holds every seed exactly.
Setting seed_setting(std::int64_t& seed, std::vector<std::string> aliases) {
  return {"seed",
          &seed,
          "the random seed, which keys every random number",
          {0, 1e15},
          kRun,
          {},
          std::move(aliases)};
}
Setting device_setting(BackendSettings& s) {
  return {"device", &s.device,   "the device to compute on; auto takes GPUs where there are any",
          {},       kAdjustable, {"auto", "cpu", "cuda"}};
}
Setting share_gpu_setting(BackendSettings& s) {
  return {
      "share-gpu", &s.share_gpu, "let ranks share a GPU, which is slow: for tests", {}, kCommand};
}
Setting timeout_setting(BackendSettings& s) {
  return {"timeout",
          &s.timeout,
          "seconds that a rank may be silent, or wait in vain, before the job is ended",
          {1, 1e6},
          kCommand};
}
Setting trust_setting(std::string& list) {
  return {"trust-features",
          &list,
          "features that are truly known at their bar's close, with no look-ahead bias, however "
          "well they foretell returns: names or patterns, with commas between",
          {},
          kAdjustable};
}
Setting signals_setting(std::string& path) {
  return {"signals", &path,
          "in place of a run: a file of time, symbol and signal, or with a column for each symbol, "
          "and perhaps fold and seen"};
}

Setting signal_times_setting(SignalFileSettings& s) {
  return {"signal-times",
          &s.times,
          "whether each time of --signals must have bars, or stands for the data's last time up to "
          "it; as-of also reads months",
          {},
          kRun,
          {"exact", "as-of"}};
}

Setting cash_symbol_setting(SignalFileSettings& s) {
  return {"cash-symbol", &s.cash_symbol,
          "the name in --signals that stands for cash, and is left out; under --portfolio weights "
          "it is cash by default"};
}

Setting signal_setting(std::string& expression) {
  return {"signal", &expression,
          "in place of a run: an expression, which may use the data set's features"};
}

Setting year_setting(std::optional<double>& bars) {
  return {"bars-per-year",
          &bars,
          "bars in a year, to annualise figures, and without /time for borrowing costs; by default "
          "the run's, or what /time shows",
          {0.01, 1e12}};
}

// clang-format off
SettingGroup run_settings(TrainSettings& s) {
  return {"Run", {
    {"algo", &s.algo, "the learning algorithm", {}, kRun, algorithm_names()},
    data_setting(s.data),
    {"out", &s.out, "the run's folder", {}, kCommand},
    seed_setting(s.learn.seed, {"random-state"}),
    {"iterations", &s.iterations, "iterations to train for; for trees, boosting rounds", kCount, kAdjustable, {}, {"n-estimators", "num-boost-round", "num-round"}},
    {"validate-every", &s.validate_every, "iterations between scores on validation", kCount},
    {"checkpoint-every", &s.checkpoint_every, "iterations between checkpoints; 0 for one every 10 seconds", {0, 1e9}, kAdjustable},
    {"stop-after", &s.stop_after, "stop at this iteration, and change no schedule; 0 for no stop", {0, 1e9}, kCommand},
    {"resume", &s.resume, "resume training from the run's latest checkpoint, if it has one", {}, kCommand},
    {"overwrite", &s.overwrite, "replace the run that is in the --out folder", {}, kCommand},
    {"dry-run", &s.dry_run, "read the data and print the memory that the run needs, but do not train", {}, kCommand},
    {"progress", &s.progress, "how to show progress; auto is a bar on a terminal", {}, kCommand, {"auto", "bar", "lines", "none"}}}};
}

SettingGroup hardware_settings(TrainSettings& s) {
  return {"Hardware", {
    device_setting(s.backend),
    {"threads", &s.backend.threads, "CPU threads of each rank; 0 for its share of the host", {0, 1024}, kCommand, {}, {"nthread", "n-jobs"}},
    share_gpu_setting(s.backend),
    timeout_setting(s.backend),
    {"max-gpu-memory", &s.backend.max_gpu_memory, "bytes that each rank may allocate on its GPU, such as 2G; 0 for all", {}, kCommand},
    {"max-host-memory", &s.backend.max_host_memory, "bytes that each rank may keep in host memory, such as 8G; 0 for its share", {}, kCommand},
    {"cache-dir", &s.backend.cache_dir, "the folder for trees' binned features that do not fit in --max-host-memory; by default the temporary folder", {}, kCommand},
    {"kernels", &s.learn.network.kernels, "the GPU kernels for networks; general turns off the fused ones for Hopper", {}, kAdjustable, {"auto", "general"}}}};
}

SettingGroup window_settings(SplitSettings& s, std::string& test_from) {
  return {"Windows", {
    {"validation-fraction", &s.validation_fraction, "share of the bars for validation, which chooses the model and its hyperparameters", {0, 0.9}},
    {"test-fraction", &s.test_fraction, "share of the bars, at the end, that scores the model out of sample; 0 for no test", {0, 0.99}},
    {"test-from", &test_from, "the first time of the out-of-sample tests, as 2022-03-01, in place of --test-fraction"},
    {"count-dates", &s.counts_dates, "daily bars of one date count as one bar; --count-dates=false counts each stamp"},
    year_setting(s.bars_per_year)}};
}

SettingGroup study_settings(TrainSettings& s) {
  return {"Studies", {
    {"seeds", &s.seeds, "train this many seeds, from --seed on, and trade them together as an ensemble", {1, 1000}},
    {"sweep", &s.sweep, "KEY=A,B,...: a hyperparameter grid search, which tries each value and chooses on validation; it may be repeated"},
    {"folds", &s.split.folds, "number of out-of-sample test windows in a walk-forward; 0 for a single split", {0, kMaxFolds}},
    {"window", &s.split.window, "whether each fold's training starts with the data, or keeps its length", {}, kRun, {"expanding", "rolling"}},
    {"purge", &s.split.purge, "bars left out between training, validation and the test, against look-ahead bias; without folds, only where it is given", {0, 1e9}},
    {"purge-without-folds", &s.split.purges_without_folds, "--purge holds in a run with one split too; giving --purge turns this on"},
    {"retrain-every", &s.split.retrain_every, "bars in each test window, in place of --folds; 0 for none", {0, 1e9}},
    {"refit", &s.refit, "train each fold's chosen trial again on training and validation together, and test that; with --test-fraction 0 it is the default for a forecaster on bars"},
    {"surrogates", &s.surrogates, "repeat the study on this many copies of the bars with their edge removed, for a p-value; 0.05 needs 19", {0, 9999}, kAdjustable},
    {"at-once", &s.at_once, "most models that a rank trains at a time; 0 for what fills its device", {0, 1024}, kCommand},
    {"distribute", &s.distribute, "whether each rank takes whole models, or its lanes or rows of every model", {}, kCommand, {"auto", "members", "lanes"}},
    {"team-size", &s.team_size, "teams of this many ranks take whole models, and split each by lanes or rows; 0 leaves it to --distribute", {0, 65536}, kCommand},
    {"prefetch", &s.prefetch, "load the next fold's data while this one trains; --prefetch=false turns it off", {}, kCommand}}};
}

SettingGroup feature_settings(TrainSettings& s) {
  return {"Features", {
    {"use-features", &s.features.use, "features to learn from: names, patterns such as MA*, or sets, with commas between, or in a sweep +"},
    {"drop-features", &s.features.drop, "features to leave out: names, patterns such as MA*, or sets"},
    trust_setting(s.trust_features),
    {"permutation-rows", &s.permutation_rows, "test bars on which each feature is shuffled, for its importance; by default 16384, and for all but trees fewer the more features there are; 0 for none", {0, 1e7}, kAdjustable}}};
}

SettingGroup market_settings(MarketSettings& s) {
  return {"Market", {
    {"portfolio", &s.portfolio.name, "portfolio construction; separate is an account for each symbol, and the others one account for all", {}, kRun, portfolio_names()},
    {"benchmark", &s.benchmark, "a benchmark symbol to compare with in place of buy-and-hold; it is not traded"},
    {"fill", &s.fill, "the price at which orders fill: the next bar's open or close, or the close that decided them; auto is the open, and with closes alone the next close", {}, kRun, {"auto", "open", "close", "deciding-close"}},
    {"price-limit", &s.price_limit, "the exchange's daily limit, as 0.1: nothing is bought that far above the close before, or sold that far below it", {1e-4, 1}},
    {"no-same-day-sale", &s.no_same_day_sale, "shares are not sold on the date that they were bought"},
    {"fee", &s.fee, "transaction cost: the commission, maker and taker, as a fraction of the traded value", kCost},
    {"maker-fee", &s.maker_fee, "the commission on resting limit orders, as a fraction of the traded value, where it differs from --fee; below 0 it is a rebate", {-0.1, 0.1}},
    {"sell-fee", &s.sell_fee, "a fraction of the traded value that is added to the fee of every sale, such as a stamp duty", kCost},
    {"spread", &s.spread, "transaction cost: the bid-ask spread, as a fraction of the price", kCost},
    {"impact", &s.impact, "market impact: the fraction by which a trade of all the equity moves the price", kCost},
    {"borrow-rate", &s.borrow_rate, "yearly cost of borrowing for a short position, as a fraction of its value", {0, 10}},
    {"cash-rate", &s.cash_rate, "the risk-free rate, which cash earns and over which ratios and alpha are taken: a yearly rate such as 0.04, or a file of time and rate", {}, kAdjustable},
    {"margin-rate", &s.margin_rate, "yearly margin interest rate on cash below 0, on top of --cash-rate", {0, 10}},
    {"margined", &s.margined, "a position uses no cash and pays no borrowing, as in futures and currencies"},
    {"stop-slippage", &s.stop_slippage, "slippage of a stop-loss: how much worse than its level it fills, as a fraction of the price", kCost},
    {"costs", &s.costs, "transaction costs by symbol: a file of symbol, and any of fee, maker_fee, sell_fee, spread, borrow_rate, shortable and margined", {}, kAdjustable},
    {"capital", &s.capital, "the money that each window starts with, so that volume limits the fills", {1e-6, 1e18}},
    {"max-participation", &s.max_participation, "the share of a bar's volume that fills may take under --capital", {1e-9, 1}},
    {"delisting-loss", &s.delisting_loss, "the share of a long position that is lost when its symbol's bars end", kShare},
    {"min-trade", &s.min_trade, "gaps to the target under this share of a full position are not traded", kShare},
    {"long-only", &s.long_only, "no short selling: negative target positions become 0"},
    {"barrier-exits", &s.barrier_exits, "close positions at the triple barrier: take-profit, stop-loss and --holding-limit"},
    {"barrier", &s.barrier, "distance of the take-profit and stop-loss barriers, as a fraction of the entry price", {1e-5, 0.99}},
    {"barrier-volatility", &s.barrier_volatility, "distance of the take-profit and stop-loss barriers as a multiple of recent volatility, in place of --barrier", {0.01, 1000}},
    {"holding-limit", &s.holding_limit, "the triple barrier's time limit on a position, in bars", kCount},
    {"episode-length", &s.episode_length, "bars in a training episode", kCount}}};
}

SettingGroup portfolio_settings(PortfolioSettings& s) {
  return {"One account", {
    {"top", &s.top, "number of symbols to hold on each side, or a share of those that are eligible, as 0.1 or 10%"},
    {"leverage", &s.leverage, "the gross exposure that top and long-short ask for, and the most that the optimiser or a volatility target may, over equity", {1e-9, 100}},
    {"rebalance", &s.rebalance, "how often to rebalance: every so many times that have predictions, or at the first or the last time of each period", {1, 1e5}, kRun, {"week", "month", "week-end", "month-end"}},
    {"max-replace", &s.max_replace, "most symbols on each side that a rebalance swaps for better ones", {0, 1e9}},
    {"weighting", &s.weighting, "how the symbols of the long or the short side are weighted", {}, kRun, {"equal", "rank", "inverse-volatility", "min-variance", "risk-parity"}},
    {"max-weight", &s.max_weight, "the largest weight of one symbol, over equity; the excess stays in cash, except under the optimiser and min-variance", {1e-9, 100}},
    {"groups", &s.groups, "a file of symbol and group, such as sector; top and long-short take each group's mean off its predictions", {}, kAdjustable},
    {"target-volatility", &s.target_volatility, "the yearly volatility that the risk model is to expect of the weights, as 0.1", {1e-6, 2}},
    {"benchmark-weights", &s.benchmark_weights, "a file of symbol and weight, and perhaps time: the benchmark portfolio's weights, in place of equal weights", {}, kAdjustable},
    {"risk-factors", &s.risk_factors, "the most statistical factors of the risk model", {0, 200}},
    {"risk-window", &s.risk_window, "the risk model's lookback, in bars of past returns", {20, 10000}}},
    algorithm_names(Output::kPredictions)};
}

SettingGroup optimiser_settings(OptimiserSettings& s) {
  return {"The optimiser", {
    {"net", &s.net, "net exposure: the sum of the weights, as a number; auto is 0, and with --long-only 1", {-100, 100}, kRun, {"auto", "free"}},
    {"neutral", &s.neutral, "what the book has no exposure to, or with --long-only none beyond the benchmark portfolio's: beta, groups (sectors) and features, with commas between, or in a sweep +"},
    {"max-turnover", &s.max_turnover, "the most turnover of each rebalance after the first: the value traded, over equity", {0, 200}},
    {"max-tracking-error", &s.max_tracking_error, "the most yearly tracking error against equal weights or --benchmark-weights, as 0.03", {1e-6, 0.99}},
    {"max-group-weight", &s.max_group_weight, "the largest sum of one group's (sector's) weights, or with --long-only its distance from the benchmark portfolio's", {0, 100}},
    {"bounds", &s.bounds, "a file of symbol, min and max: the range of each one's weight", {}, kAdjustable},
    {"cost-weight", &s.cost_weight, "the share of a transaction cost that stands against one rebalance's gain; by default as the signals' past suggests, and 1 for signals that are returns", {0, 1000}},
    {"risk-aversion", &s.risk_aversion, "twice what a unit of variance costs in return; by default what about fills the leverage", {1e-6, 1e9}}},
    algorithm_names(Output::kPredictions)};
}

Setting signals_are_setting(std::string& kind) {
  return {"signals-are", &kind, "whether the optimiser scales --signals or --signal by their own past, or takes them as the expected returns of one bar", {}, kRun, {"scores", "returns"}};
}

Setting smoothing_setting(std::optional<double>& share) {
  return {"smoothing", &share, "exponential smoothing: the share of the last signal that is kept in the next; by default the run's, or 0", {0, 0.9999}};
}

template <class Formats>
std::vector<Setting> format_settings(Formats& s) {
  return {
    {"time-format", &s.time_format, "the format of times in files: ymd, dmy, mdy, month, s, ms, us, ns, excel, or a pattern such as %d/%m/%Y %H:%M", {}, kCommand},
    {"timezone", &s.timezone, "the time zone of times that name none, as America/New_York or -05:00; by default UTC", {}, kCommand},
    {"decimal-comma", &s.decimal_comma, "numbers are written as 1.234,5", {}, kCommand},
    {"decimal-point", &s.decimal_point, "numbers are written as 1,234.5", {}, kCommand},
    {"encoding", &s.encoding, "the encoding of text files that are not in UTF-8, as utf-16, cp1252 or gbk", {}, kCommand}};
}

SettingGroup file_settings(const char* title, FormatSettings& s) { return {title, format_settings(s)}; }

SettingGroup synth_settings(SynthSettings& s) {
  return {"Generated market", {
    {"symbols", &s.symbols, "number of symbols; more than one make a daily panel, with a market factor, listings and delistings; by default 1, and 200 for --kind factors", {1, kMaxSymbols}},
    {"bars", &s.bars, "number of bars of each symbol: by default 100,000 hourly ones, which past 2 million are a minute each, or a panel's 2,500 days", {1, 1e7}},
    {"edge", &s.edge, "strength of the signal; 0 makes prices a martingale", {-2, 2}},
    {"kind", &s.kind, "the market to generate: an edge that keeps its sign, one that takes it from recent volatility, or a panel with sectors, a slow edge and a fast one", {}, kRun, {"momentum", "switching", "factors"}},
    seed_setting(s.seed, {})}};
}

SettingGroup reading_settings(const char* title, ImportSettings& s) {
  return {title, {
    {"columns", &s.columns, "the columns in order, as time,open,high,low,close,volume with - for others; or some by title or number, as time=Datum,close=5; spread, funding, factor, adj_factor, dividend, split, contract and delisting_return are read only if named here, and ROLE=- leaves one out"},
    {"symbol", &s.symbol, "the symbol's name to give all the bars"},
    {"universe", &s.universe, "a file of symbol, start and end: the point-in-time universe, in which each may be held, against survivorship bias"},
    {"universe-end", &s.universe_end, "whether an end in --universe is the symbol's first time out, as by default, or its last time in", {}, kRun, {"exclusive", "inclusive"}},
    {"delist-after", &s.delist_after, "a longer gap in a symbol's bars, as 90d, is a delisting and not a halt"},
    {"negative-prices", &s.negative_prices, "absolute drops a price's minus sign, which CRSP puts on the middle of bid and ask; by default it is refused", {}, kRun, {"refuse", "absolute"}},
    {"volume-unit", &s.volume_unit, "the shares in one unit of volume, as 100 for lots", {1e-12, 1e12}},
    {"no-adjust", &s.no_adjust, "do not scale bars to their adjusted close, or for splits"},
    {"closes-only", &s.closes_only, "leave out opens, highs and lows"},
    {"wide", &s.wide, "each column beside the time holds the closes of the symbol that is its title"},
    {"duplicates", &s.duplicates, "which of two different rows for one symbol and time to keep, in place of refusing them", {}, kRun, {"first", "last"}},
    {"join", &s.joins, "[NAME=]FILE: outside series by time, or by time and symbol, for expressions to use as $NAME_COLUMN; it may be repeated"},
    {"join-lag", &s.join_lags, "[NAME=]TIME: publication lag against look-ahead bias: how old a value of a joined file or column must be, as 0, 15min or 2d; by default its column's median gap"}}};
}

SettingTable import_settings(ImportSettings& s) {
  SettingGroup reading = reading_settings("Reading", s);
  std::ranges::copy(format_settings(s), std::back_inserter(reading.settings));
  return {reading, {"Features", {
    {"features", &s.features, "the features to compute: builtin, which is the default, alpha158, none, a file of lines name = expression, or one such line; it may be repeated"},
    {"groups", &s.groups, "a file of symbol and group, such as sector, for GroupRank, GroupMean and GroupZScore"},
    {"extra", &s.extra, "columns to add as features, with commas between"},
    trust_setting(s.trust_features),
    {"label-expression", &s.label_expression, "what a forecaster is to predict, as an expression that may look ahead"}}}};
}

SettingGroup bar_file_settings(BarFiles& s) {
  SettingGroup group = reading_settings("Bars in place of a data set (by default as at import)", s.reading);
  group.settings.insert(group.settings.begin(), {"bars", &s.paths, "a file or folder of bars, whose features the run's recipe makes; it may be repeated"});
  return group;
}

SettingGroup backtest_settings(BacktestSettings& s) {
  return {"Backtest", {
    data_setting(s.data),
    output_setting(s.output, "a folder for the report, the equity curve and the trades"),
    signals_setting(s.signals),
    signal_times_setting(s.signal_file),
    cash_symbol_setting(s.signal_file),
    signal_setting(s.signal),
    signals_are_setting(s.market.portfolio.optimiser.signals_are),
    smoothing_setting(s.smoothing),
    {"surrogates", &s.surrogates, "trade the signals on this many copies of the bars with their edge removed, for a p-value; 0.05 needs 19", {0, 9999}},
    {"horizon", &s.horizon, "bars over which a signal's outcome is taken, for the information coefficient (IC); 0 for the run's, or as long as a position is still held, on average", {0, 1e5}},
    {"window", &s.window, "the bars to trade: all, in a walk-forward from its first test on, or only the run's out-of-sample test", {}, kRun, {"all", "test"}},
    {"from", &s.from, "the first time to trade, as 2022-03-01 or 2022-03-01T09:30Z"},
    {"to", &s.to, "the time before which to stop trading, as 2023-03-01"},
    year_setting(s.bars_per_year),
    trust_setting(s.trust_features),
    json_setting(s.json)}};
}

SettingGroup predict_settings(PredictSettings& s) {
  return {"Prediction", {
    data_setting(s.data),
    output_setting(s.output, "the CSV file to write; by default standard output"),
    {"last", &s.last, "predict only each symbol's newest bar"},
    {"position", &s.position, "the exposure held now, as a multiple of equity; by default what the model's own trading leaves", {-5, 5}},
    {"scores", &s.scores, "add an agent's probability or Q-value of each action"},
    {"explain", &s.explain, "add each feature's contribution to a forecaster's signal"},
    {"holdings", &s.holdings, "a file of symbol and shares; write the orders of a rebalance now"},
    {"cash", &s.cash, "the cash in the account beside the --holdings, in the prices' currency", {-1e18, 1e18}},
    signals_setting(s.signals),
    signal_times_setting(s.signal_file),
    cash_symbol_setting(s.signal_file),
    signal_setting(s.signal),
    signals_are_setting(s.market.portfolio.optimiser.signals_are),
    smoothing_setting(s.smoothing),
    trust_setting(s.trust_features),
    {"allow-missing-bars", &s.allow_missing_bars, "give orders although the newest time lacks the bars of over a fifth of the symbols"},
    {"lot", &s.lot, "round the orders to a multiple of this many shares", {1e-12, 1e12}}}};
}

SettingGroup doctor_settings(DoctorSettings& s) {
  return {"Doctor", {
    device_setting(s.backend),
    share_gpu_setting(s.backend),
    timeout_setting(s.backend),
    {"max-size", &s.max_size, "the largest message to time, in bytes"},
    {"corrupt-rank", &s.corrupt_rank, "spoil one element on this rank, to see that it is found; -1 for none", {-1, 1e6}},
    json_setting(s.json)}};
}
// clang-format on

SettingGroup market_settings_over_run(MarketSettings& s) {
  SettingGroup market = market_settings(s);
  market.title = "Market (by default as in the run)";
  std::ranges::copy(portfolio_settings(s.portfolio).settings, std::back_inserter(market.settings));
  std::ranges::copy(optimiser_settings(s.portfolio.optimiser).settings,
                    std::back_inserter(market.settings));
  return market;
}

}  // namespace

Setting output_setting(std::string& path, const char* help) { return {"output", &path, help}; }
Setting json_setting(bool& json) { return {"json", &json, "print one JSON object"}; }
Setting format_setting(std::string& format) {
  return {
      "format",
      &format,
      "what to print: a page of the manual, a man page, shell completion, JSON, or Python types",
      {},
      kRun,
      {"markdown", "man", "bash", "json", "pyi"}};
}

SettingTable setting_table(TrainSettings& settings) {
  SettingTable table{run_settings(settings),
                     hardware_settings(settings),
                     window_settings(settings.split, settings.test_from),
                     study_settings(settings),
                     feature_settings(settings),
                     market_settings(settings.market),
                     file_settings("The files of costs and cash rates", settings.formats),
                     portfolio_settings(settings.market.portfolio),
                     optimiser_settings(settings.market.portfolio.optimiser)};
  std::ranges::move(learner_settings(settings), std::back_inserter(table));
  return table;
}

SettingTable setting_table(ImportSettings& settings) { return import_settings(settings); }

SettingTable setting_table(BacktestSettings& settings) {
  return {backtest_settings(settings), bar_file_settings(settings.bars),
          file_settings("The files of bars, signals and costs", settings.formats),
          market_settings_over_run(settings.market)};
}

SettingTable setting_table(PredictSettings& settings) {
  return {predict_settings(settings), bar_file_settings(settings.bars),
          file_settings("The files of bars, signals and holdings", settings.formats),
          market_settings_over_run(settings.market)};
}

SettingTable setting_table(CompareSettings& settings) {
  return {{"Comparison",
           {{"trials", &settings.trials,
             "number of runs tried in all, if more than those given, for the deflated Sharpe ratio",
             kCount},
            output_setting(settings.output, "an HTML report to write, which works offline"),
            json_setting(settings.json)}}};
}

SettingTable setting_table(ExportSettings& settings) {
  return {{"Output",
           {output_setting(settings.output, "the file to write"),
            {"format",
             &settings.format,
             "the model's format; auto is ONNX, but for trees XGBoost's JSON unless the file's "
             "name ends in .onnx",
             {},
             kRun,
             {"auto", "onnx", "xgboost"}},
            {"named-features", &settings.named_features,
             "have XGBoost know the features by name; it then refuses a DMatrix without those "
             "names"}}}};
}

SettingTable setting_table(DoctorSettings& settings) { return {doctor_settings(settings)}; }

SettingTable setting_table(SynthSettings& settings) { return {synth_settings(settings)}; }

}  // namespace lockstep
