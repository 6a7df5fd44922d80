exports.pageCount = (items, size) => Math.ceil(items / size);
