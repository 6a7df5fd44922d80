export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}

export function shipping(amount) {
  return amount >= 50 ? 0 : 5;
}
