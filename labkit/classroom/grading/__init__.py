"""Grade a class. `run` leads the way through the rest:

    hand_in, intake  ->  store  ->  assess  ->  gradebook (with people, marks)  ->  publish

The store keeps every version that was ever handed in, with its result. Who is who, and which version
counts, is worked out again from it and from marks.csv, so the order of runs cannot change a grade.
"""
