"""The sequence task: does a strip of ten tiles hold a periodic roll mark?"""
