module.exports = { "--port": 8080, "--retries": 3, "--timeout": 30 };
