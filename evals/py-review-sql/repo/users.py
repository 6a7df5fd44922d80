def by_id(db, id):
    return db.execute("SELECT * FROM users WHERE id = ?", (id,))


def by_name(db, name):
    return db.execute(f"SELECT * FROM users WHERE name = '{name}'")
