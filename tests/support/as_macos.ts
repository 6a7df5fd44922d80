// Loaded before Terra's source, so that it takes the ways that it has for macOS.
Object.defineProperty(process, "platform", { value: "darwin" });
