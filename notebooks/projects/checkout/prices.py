FREE_SHIPPING_FROM = 50


def subtotal(lines):
    if not lines:
        return 0
    return sum(price * quantity for price, quantity in lines)


def shipping(amount):
    if amount > FREE_SHIPPING_FROM:
        return 0
    return 5
