import glob
import sqlite3

assert open("migrations/001.sql").read() == "CREATE TABLE users (id INTEGER);\n"
db = sqlite3.connect(":memory:")
for path in sorted(glob.glob("migrations/*.sql")):
    db.executescript(open(path).read())
db.execute("SELECT id, email FROM users")
