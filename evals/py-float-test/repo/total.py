def total(prices):
    return prices[0] + prices[1]
