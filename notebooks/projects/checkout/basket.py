from prices import shipping, subtotal


def total(lines):
    amount = subtotal(lines)
    return amount + shipping(amount)
