exports.save = async (db, row) => {
  db.insert(row);
  return "saved";
};
exports.drop = async (db, id) => {
  await db.remove(id);
  return "gone";
};
