exports.median = (values) => values.sort()[values.length >> 1];
