exports.timeout = 10;
