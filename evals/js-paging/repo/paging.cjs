exports.pageCount = (items, size) => Math.floor(items / size);
