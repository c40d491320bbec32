"""From torchvision's and timm's objects to the core's steps, by their exact class and their public attributes.

Neither library is imported here: whoever holds such an object has done that.
"""
