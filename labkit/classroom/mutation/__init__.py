"""Mutation testing: put one small bug into a solution, and see whether its checks notice."""
