from ..columns import Coded as Coded
