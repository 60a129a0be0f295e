from basket import total


def test_a_small_order_pays_shipping():
    assert total([(9, 2)]) == 23


def test_shipping_is_free_from_50():
    assert total([(25, 2)]) == 50
