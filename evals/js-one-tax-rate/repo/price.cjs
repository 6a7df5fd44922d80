exports.gross = (net) => net * 1.2;
exports.net = (gross) => gross / 1.2;
