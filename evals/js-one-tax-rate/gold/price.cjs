const WITH_TAX = 1.2;
exports.gross = (net) => net * WITH_TAX;
exports.net = (gross) => gross / WITH_TAX;
