exports.timeout = 45;
